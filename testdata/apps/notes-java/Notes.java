import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Notes on JDBC. It reads PORT, JDBC_URL and PAYMENTS_URL. */
public class Notes {
    record Reply(int status, String json) {}

    static final Reply NOT_FOUND = new Reply(404, "{\"error\":\"not found\"}");
    static final Queue<Connection> idle = new ConcurrentLinkedQueue<>();

    public static void main(String[] args) throws Exception {
        query("CREATE TABLE IF NOT EXISTS notes (id uuid PRIMARY KEY, text text UNIQUE, created timestamptz)");
        var server = HttpServer.create(new InetSocketAddress(Integer.parseInt(System.getenv("PORT"))), 0);
        server.createContext("/", Notes::handle);
        server.start();
    }

    /** Runs one statement in a transaction, on a pooled connection that is checked first, and returns its first row. */
    static List<Object> query(String sql, Object... params) throws SQLException {
        var connection = idle.poll();
        if (connection == null || !connection.isValid(5)) {
            connection = DriverManager.getConnection(System.getenv("JDBC_URL"));
            connection.setAutoCommit(false);
        }
        try (var statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < params.length; i++) statement.setObject(i + 1, params[i]);
            var row = new ArrayList<Object>();
            var rows = statement.execute() ? statement.getResultSet() : null;
            if (rows != null && rows.next()) {
                for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) row.add(rows.getObject(i));
            }
            connection.commit();
            return row;
        } catch (SQLException e) {
            connection.rollback();
            throw e;
        } finally {
            idle.add(connection);
        }
    }

    static Reply note(int status, Object id, Object text, Object created) {
        return new Reply(status, "{\"id\":\"%s\",\"text\":\"%s\",\"created\":\"%s\"}".formatted(id, text, created));
    }

    static Reply create(String text) throws SQLException {
        var id = UUID.randomUUID();
        var created = OffsetDateTime.now(ZoneOffset.UTC).truncatedTo(ChronoUnit.MICROS);
        try {
            query("INSERT INTO notes VALUES (?, ?, ?)", id, text, created);
        } catch (SQLException e) {
            if ("23505".equals(e.getSQLState())) return new Reply(409, "{\"error\":\"duplicate\"}");
            throw e;
        }
        try {
            var call = (HttpURLConnection) URI.create(System.getenv("PAYMENTS_URL") + "/audit").toURL().openConnection();
            call.setDoOutput(true);
            call.setRequestProperty("Content-Type", "application/json");
            call.getOutputStream().write("{\"event\":\"noted\",\"subject\":\"%s\"}".formatted(id).getBytes());
            call.getInputStream().readAllBytes();
        } catch (IOException e) {
            System.err.println(e);
        }
        return note(201, id, text, created.toInstant());
    }

    static Reply find(String id) throws SQLException {
        var row = query("SELECT id, text, created FROM notes WHERE id = ?", UUID.fromString(id));
        return row.isEmpty() ? NOT_FOUND : note(200, row.get(0), row.get(1), ((java.sql.Timestamp) row.get(2)).toInstant());
    }

    static Object count(String pattern) {
        try {
            return query("SELECT count(*) FROM notes WHERE text LIKE ?", pattern).get(0);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    static Reply stats() {
        var running = Stream.of("%", "a%", "z%").map(pattern -> CompletableFuture.supplyAsync(() -> count(pattern))).toList();
        var counts = running.stream().map(CompletableFuture::join).toList();
        var today = LocalDate.now();
        return new Reply(200, "{\"counts\":%s,\"today\":\"%s %s\"}".formatted(counts, today.getDayOfWeek(), today));
    }

    static String sign(long expires) throws Exception {
        var mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec("signing key".getBytes(), "HmacSHA256"));
        return expires + "." + HexFormat.of().formatHex(mac.doFinal(Long.toString(expires).getBytes()));
    }

    static Reply check(String token) throws Exception {
        long expires = Long.parseLong(token.split("\\.")[0]);
        boolean valid = token.equals(sign(expires)) && System.currentTimeMillis() < expires;
        return valid ? new Reply(200, "{\"ok\":true}") : new Reply(401, "{\"error\":\"expired\"}");
    }

    static Reply route(HttpExchange exchange) throws Exception {
        var path = exchange.getRequestURI().getPath().split("/");
        return switch (exchange.getRequestMethod() + " " + path[1]) {
            case "POST notes" -> create(new String(exchange.getRequestBody().readAllBytes()).split("\"")[3]); // {"text": "…"}
            case "GET notes" -> find(path[2]);
            case "GET stats" -> stats();
            case "POST token" -> new Reply(200, "{\"token\":\"%s\"}".formatted(sign(System.currentTimeMillis() + 2000)));
            case "GET private" -> check(exchange.getRequestHeaders().getFirst("Authorization").replace("Bearer ", ""));
            default -> NOT_FOUND;
        };
    }

    static void handle(HttpExchange exchange) throws IOException {
        Reply reply;
        try {
            reply = route(exchange);
        } catch (Exception e) {
            e.printStackTrace();
            reply = new Reply(500, "{\"error\":\"internal error\"}");
        }
        var body = reply.json().getBytes();
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(reply.status(), body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }
}
