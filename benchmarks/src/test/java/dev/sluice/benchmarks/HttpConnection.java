package dev.sluice.benchmarks;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;

/** A client's connection to a port on the loopback, which sends exactly the bytes that it is given. */
final class HttpConnection implements AutoCloseable {
    static final String HOST = " HTTP/1.1\r\nHost: localhost\r\n";

    private static final int TIMEOUT_MILLIS = 30_000;

    private final Socket socket = new Socket();
    private final InputStream in;

    HttpConnection(int port) throws IOException {
        this(port, 256 * 1024);
    }

    HttpConnection(int port, int receiveBufferBytes) throws IOException {
        socket.setReceiveBufferSize(receiveBufferBytes);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(TIMEOUT_MILLIS);
        socket.setSoLinger(true, 0);
        socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), TIMEOUT_MILLIS);
        this.in = new BufferedInputStream(socket.getInputStream());
    }

    /** Sends one request on a connection of its own. */
    static HttpMessage get(int port, String target) throws IOException {
        try (HttpConnection connection = new HttpConnection(port)) {
            return connection.send("GET " + target + HOST + "\r\n").receive(false);
        }
    }

    HttpConnection send(String text) throws IOException {
        return send(HttpMessage.bytes(text));
    }

    HttpConnection send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    HttpMessage receive(boolean answersHead) throws IOException {
        return HttpMessage.read(in, answersHead);
    }

    /** Reads and drops so many bytes, or fewer if the connection ends. */
    void skip(int bytes) throws IOException {
        in.readNBytes(bytes);
    }

    /** Says in good order that nothing more will be sent. */
    void endOutput() throws IOException {
        socket.shutdownOutput();
    }

    /** Resets the connection. */
    @Override
    public void close() throws IOException {
        socket.close();
    }
}
