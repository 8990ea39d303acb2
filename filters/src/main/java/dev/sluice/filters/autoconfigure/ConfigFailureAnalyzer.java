package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.SecretMasker;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;

/** Shows a bad configuration's problems in place of a stack trace. */
final class ConfigFailureAnalyzer extends AbstractFailureAnalyzer<ConfigException> {
    private final Environment environment;

    ConfigFailureAnalyzer(Environment environment) {
        this.environment = environment;
    }

    @Override
    protected FailureAnalysis analyze(Throwable rootFailure, ConfigException cause) {
        String problems =
                new SecretMasker((ConfigurableEnvironment) environment).hideIn(String.valueOf(cause.getMessage()));
        return new FailureAnalysis(problems, "Correct the configuration.", cause);
    }
}
