package dev.sluice.app.config;

import dev.sluice.filters.config.ConfigException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.web.server.PortInUseException;
import org.springframework.core.NestedExceptionUtils;

/** Says in a line or a few why the gateway cannot start, with no stack trace. */
public final class StartFailures {
    private StartFailures() {}

    public static String describe(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            String known = known(cause);
            if (known != null) {
                return known;
            }
        }
        return NestedExceptionUtils.getMostSpecificCause(failure) + " (--debug shows more)";
    }

    private static @Nullable String known(Throwable cause) {
        if (cause instanceof ConfigException) {
            return cause.getMessage();
        }
        if (cause instanceof PortInUseException taken) {
            return "port " + taken.getPort()
                    + " is in use; choose another with --server.port=N or --management.server.port=N";
        }
        if (cause instanceof BindException binding) {
            ConfigurationProperty property = binding.getProperty();
            String place = property == null || property.getOrigin() == null ? "" : " (" + property.getOrigin() + ")";
            return binding.getName() + place + ": "
                    + NestedExceptionUtils.getMostSpecificCause(binding).getMessage();
        }
        return null;
    }
}
