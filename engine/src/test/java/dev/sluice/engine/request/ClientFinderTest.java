package dev.sluice.engine.request;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientFinderTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            X-Forwarded-For | 192.0.2.9, 192.0.2.1, 10.0.0.2            | 192.0.2.1
            X-Forwarded-For | 192.0.2.9, unknown                        | 10.0.0.1
            Forwarded       | for=192.0.2.9, for="[2001:db8::1]:80"     | 2001:db8::1
            Forwarded       | for=192.0.2.1;host="a,for=192.0.2.9"      | 192.0.2.1
            Forwarded       | host="a;for=192.0.2.9";for=192.0.2.1      | 192.0.2.1
            Forwarded       | for=192.0.2.1;host="a\\",for=192.0.2.9"  | 192.0.2.1
            Forwarded       | for=192.0.2.9;a=", for=192.0.2.1;host="b" | 192.0.2.1
            """)
    void onlyWhatATrustedProxyWroteIsBelieved(String name, String value, String client) {
        AddressRanges<Boolean> proxies = new AddressRanges<>();
        proxies.put(AddressRanges.parse("10.0.0.0/8"), true);
        ClientFinder finder = new ClientFinder(new ClientSettings(proxies, name, List.of(), 64));
        HttpHeaders headers = new DefaultHttpHeaders().add(name, value);
        InetAddress stranger = ClientFinder.address("198.51.100.1");

        assertThat(finder.find(ClientFinder.address("10.0.0.1"), headers).address())
                .isEqualTo(ClientFinder.address(client));
        assertThat(finder.find(stranger, headers).address()).isEqualTo(stranger);
    }
}
