package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import org.HdrHistogram.Histogram;

/**
 * Sends requests on a timetable, whatever the server does: a connection is opened when none is free, and latency runs
 * from when a request was due. So a stall cannot hide behind the requests that it kept from being sent.
 */
final class FixedRate {
    private static final EventLoop LOOP = new MultiThreadIoEventLoopGroup(
                    1, new DefaultThreadFactory("fixed-rate", true), EpollIoHandler.newFactory())
            .next();
    private static final int MAX_CONNECTIONS = 4000;

    /** Latencies in microseconds, by status; 0 stands for a broken connection or none to be had. */
    record Result(Map<Integer, Histogram> byStatus) {
        long count(int status) {
            return byStatus.containsKey(status) ? byStatus.get(status).getTotalCount() : 0;
        }

        double millis(int status, double percentile) {
            return byStatus.containsKey(status)
                    ? byStatus.get(status).getValueAtPercentile(percentile) / 1000.0
                    : Double.NaN;
        }
    }

    private final Bootstrap bootstrap;
    private final String path;
    private final Deque<Line> idle = new ArrayDeque<>();
    private int connections;
    private long keys;

    FixedRate(int port, String path) {
        this.bootstrap = new Bootstrap()
                .group(LOOP)
                .channel(EpollSocketChannel.class)
                .remoteAddress(InetAddress.getLoopbackAddress(), port);
        this.path = path;
    }

    /** Completes when every request has been answered. */
    CompletableFuture<Result> run(double perSecond, double seconds) {
        Run run = new Run((long) (perSecond * seconds), 1e9 / perSecond);
        LOOP.execute(run::sendDue);
        return run.done;
    }

    private final class Run {
        final CompletableFuture<Result> done = new CompletableFuture<>();
        final Map<Integer, Histogram> latencies = new TreeMap<>();
        final long startNanos = System.nanoTime();
        final long total;
        final double gapNanos;
        long sent;
        long answered;

        Run(long total, double gapNanos) {
            this.total = total;
            this.gapNanos = gapNanos;
        }

        void sendDue() {
            for (; sent < total && due() <= System.nanoTime(); sent++) {
                send(due());
            }
            if (sent < total) {
                LOOP.schedule(this::sendDue, due() - System.nanoTime(), NANOSECONDS);
            }
        }

        long due() {
            return startNanos + (long) (sent * gapNanos);
        }

        void send(long dueNanos) {
            IntConsumer onStatus = status -> {
                latencies
                        .computeIfAbsent(status, first -> new Histogram(3))
                        .recordValue((System.nanoTime() - dueNanos) / 1000);
                if (++answered == total) {
                    done.complete(new Result(latencies));
                }
            };
            if (!idle.isEmpty()) {
                idle.pop().send(onStatus);
            } else if (connections < MAX_CONNECTIONS) {
                new Line().open(onStatus);
            } else {
                onStatus.accept(0);
            }
        }
    }

    private final class Line extends SimpleChannelInboundHandler<FullHttpResponse> {
        private Channel channel;
        private IntConsumer caller;

        void open(IntConsumer onStatus) {
            connections++;
            ChannelFuture connecting =
                    bootstrap.clone().handler(new HttpClientCodec()).connect();
            channel = connecting.channel();
            channel.pipeline().addLast(new HttpObjectAggregator(1 << 20), this);
            caller = onStatus;
            channel.closeFuture().addListener(closed -> {
                connections--;
                idle.remove(this);
                answer(0);
            });
            connecting.addListener(connected -> {
                if (connected.isSuccess()) {
                    send(onStatus);
                }
            });
        }

        void send(IntConsumer onStatus) {
            caller = onStatus;
            FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, path);
            request.headers().set("Host", "localhost").set("X-Key", keys++ % 10_000);
            channel.writeAndFlush(request);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpResponse response) {
            idle.push(this);
            answer(response.status().code());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }

        private void answer(int status) {
            IntConsumer waiting = caller;
            caller = null;
            if (waiting != null) {
                waiting.accept(status);
            }
        }
    }
}
