package dev.sluice.app.config;

import dev.sluice.filters.config.ConfigException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.Ordered;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.Resource;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;

/** Spring Boot's YAML loader, with a broken file reported in one line that names it. */
public final class YamlLoader extends YamlPropertySourceLoader implements Ordered {
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public List<PropertySource<?>> load(String name, Resource file) throws IOException {
        try {
            return super.load(name, file);
        } catch (MarkedYAMLException e) {
            String context = e.getContext() == null ? "" : " " + e.getContext();
            throw broken(
                    file.getFilename() + ":" + (e.getProblemMark().getLine() + 1),
                    withoutName(e.getProblem()) + context);
        } catch (YAMLException e) {
            throw broken(
                    String.valueOf(file.getFilename()),
                    e.getCause() instanceof CharacterCodingException
                            ? "the text is not UTF-8; save it as UTF-8"
                            : e.getMessage());
        }
    }

    /** What YAML takes for an alias or a tag may be a password that lacks its quotes. */
    private static String withoutName(String problem) {
        return problem.replaceFirst(
                "(undefined alias|for the tag) .*", "$1 (a value that starts with * or ! needs quotes)");
    }

    private static ConfigException broken(String place, @Nullable String cause) {
        return new ConfigException(List.of(place + ": not valid YAML: " + cause));
    }
}
