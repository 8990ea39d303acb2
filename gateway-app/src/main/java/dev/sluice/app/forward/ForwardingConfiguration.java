package dev.sluice.app.forward;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.upstream.ForwardedHeadersFilter;
import dev.sluice.filters.upstream.RouteTimeouts;
import io.netty.channel.ChannelOption;
import java.util.List;
import org.springframework.boot.reactor.netty.NettyServerCustomizer;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import reactor.netty.http.client.HttpClient;

/** The forwarding filters, set up from the stock {@code httpclient.*} settings. */
@Configuration(proxyBeanMethods = false)
public class ForwardingConfiguration {
    @Bean
    GlobalFilter forwardingFilter(
            HttpClient stockClient,
            HttpClientProperties properties,
            ServerProperties server,
            RemoveHopByHopHeadersFilter hopByHop,
            ForwardedHeadersFilter forwarded,
            List<HttpHeadersFilter> headersFilters,
            RouteTimeouts timeouts,
            Settings settings) {
        ConnectionPools pools = new ConnectionPools(
                new UpstreamDialer(stockClient, properties, server.getHttp2().isEnabled()), properties.getPool());
        ProxyHeaders headers = new ProxyHeaders(
                hopByHop.getHeaders(), forwarded.forwarded(), headersFilters, properties.isCompression());
        return Pipeline.FORWARD.global(new ForwardingFilter(pools, headers, timeouts, settings.maxReplayBytes()));
    }

    @Bean
    NettyServerCustomizer clientReadSizes() {
        return server -> server.childOption(ChannelOption.RECVBUF_ALLOCATOR, ReadSizeAllocator.ofClients());
    }

    @Bean
    GlobalFilter responseWriter(GatewayProperties gateway, Settings settings) {
        return Pipeline.WRITE_RESPONSE.global(new ResponseWriter(
                gateway.getStreamingMediaTypes(), settings.connections().stalledBody()));
    }
}
