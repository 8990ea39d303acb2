package dev.sluice.app;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes") && !location.contains("-tests.jar"))
            .importPackages("dev.sluice");

    @Test
    void modulesImportOnlyThoseAboveThem() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("core")
                .definedBy("dev.sluice.core..")
                .layer("redis")
                .definedBy("dev.sluice.redis..")
                .layer("engine")
                .definedBy("dev.sluice.engine..")
                .layer("filters")
                .definedBy("dev.sluice.filters..")
                .layer("app")
                .definedBy("dev.sluice.app..")
                .whereLayer("app")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("filters")
                .mayOnlyBeAccessedByLayers("app")
                .whereLayer("redis")
                .mayOnlyBeAccessedByLayers("engine", "filters", "app")
                .whereLayer("engine")
                .mayOnlyBeAccessedByLayers("filters", "app")
                .check(SOURCE);
    }

    @Test
    void coreKnowsOnlyJava() {
        noClasses()
                .that()
                .resideInAPackage("dev.sluice.core..")
                .should()
                .dependOnClassesThat()
                .resideOutsideOfPackages("dev.sluice.core..", "java..", "org.jspecify..", "")
                .check(SOURCE);
    }

    @Test
    void theRedisStoreKnowsNeitherSpringNorHttp() {
        noClasses()
                .that()
                .resideInAPackage("dev.sluice.redis..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework..", "io.netty.handler.codec.http..", "reactor.netty..")
                .check(SOURCE);
    }

    @Test
    void theEngineKnowsNeitherSpringNorAServer() {
        noClasses()
                .that()
                .resideInAPackage("dev.sluice.engine..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework..", "reactor.netty..")
                .check(SOURCE);
    }

    @Test
    void packagesFormNoCycles() {
        slices().matching("dev.sluice.(**)").should().beFreeOfCycles().check(SOURCE);
    }
}
