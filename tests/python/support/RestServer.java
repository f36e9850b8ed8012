// Iceberg REST catalogs on loopback, in which Java's own library parses, checks and applies every request.
//
// Usage: java -cp ICEBERG_RUNTIME:SPARK_JARS RestServer.java PORT
//
// Each `warehouse` that a client names, such as file:///tmp/a, is a catalog of its own, which starts empty.
// The configuration lists no endpoints, so a client uses views only if it has `view-endpoints-supported`.

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.CommitTransactionRequest;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.CreateViewRequest;
import org.apache.iceberg.rest.requests.RegisterTableRequest;
import org.apache.iceberg.rest.requests.RenameTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.JsonAutoDetect;
import org.apache.iceberg.shaded.com.fasterxml.jackson.annotation.PropertyAccessor;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.DeserializationFeature;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.PropertyNamingStrategies;

public class RestServer {
  static final ObjectMapper JSON = mapper();
  static final HadoopFileIO LOCAL_FILES = localFiles();
  static final Map<String, String> PREFIX_OF_WAREHOUSE = new HashMap<>();
  static final Map<String, InMemoryCatalog> CATALOG_OF_PREFIX = new ConcurrentHashMap<>();
  static final Map<String, Integer> STATUS_OF_EXCEPTION =
      Map.of(
          "IllegalArgumentException", 400,
          "ValidationException", 400,
          "NoSuchNamespaceException", 404,
          "NoSuchTableException", 404,
          "NoSuchViewException", 404,
          "UnsupportedOperationException", 406,
          "AlreadyExistsException", 409,
          "CommitFailedException", 409,
          "NamespaceNotEmptyException", 409);

  record Request(String method, List<String> path, Map<String, String> query, byte[] body) {
    static Request of(HttpExchange exchange) throws IOException {
      URI uri = exchange.getRequestURI();
      String method = exchange.getRequestMethod().replace("HEAD", "GET");
      String[] segments = uri.getRawPath().substring("/v1/".length()).split("/");
      List<String> path = Arrays.stream(segments).map(RESTUtil::decodeString).toList();
      Map<String, String> query = uri.getRawQuery() == null ? Map.of() : RESTUtil.decodeFormData(uri.getRawQuery());
      return new Request(method, path, query, exchange.getRequestBody().readAllBytes());
    }

    /** Such as "GET namespaces/{}/tables": the path without its prefix and its names. */
    String route() {
      String[] segments = path.subList(1, path.size()).toArray(String[]::new);
      for (int index = 1; index < segments.length && segments[0].equals("namespaces"); index += 2) {
        segments[index] = "{}";
      }
      return method + " " + String.join("/", segments);
    }

    Namespace namespace() {
      return namespaceOf(path.get(2));
    }

    Namespace parent() {
      return namespaceOf(query.getOrDefault("parent", ""));
    }

    TableIdentifier table() {
      return TableIdentifier.of(namespace(), path.get(4));
    }

    <T> T as(Class<T> type) throws IOException {
      return JSON.readValue(body, type);
    }

    static Namespace namespaceOf(String levels) {
      return levels.isEmpty() ? Namespace.empty() : Namespace.of(levels.split("\u001f"));
    }
  }

  public static void main(String[] arguments) throws IOException {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 64);
    // With several threads, commits that arrive together do race.
    server.setExecutor(Executors.newFixedThreadPool(4));
    server.createContext("/v1/", RestServer::serve);
    server.start();
  }

  static ObjectMapper mapper() {
    ObjectMapper mapper = new ObjectMapper();
    mapper.setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY);
    mapper.configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false);
    mapper.setPropertyNamingStrategy(new PropertyNamingStrategies.KebabCaseStrategy());
    RESTSerializers.registerAll(mapper);
    return mapper;
  }

  static HadoopFileIO localFiles() {
    Configuration hadoop = new Configuration();
    // The default one writes a checksum file beside each file.
    hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    return new HadoopFileIO(hadoop);
  }

  static void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      int status = 200;
      Object answer;
      try {
        answer = answer(Request.of(exchange));
      } catch (Exception error) {
        String type = error.getClass().getSimpleName();
        String message = String.valueOf(error.getMessage());
        status = error instanceof IOException ? 400 : STATUS_OF_EXCEPTION.getOrDefault(type, 500);
        answer = ErrorResponse.builder().responseCode(status).withType(type).withMessage(message).build();
      }
      if (answer == null || exchange.getRequestMethod().equals("HEAD")) {
        exchange.sendResponseHeaders(status == 200 ? 204 : status, -1);
        return;
      }
      byte[] body = JSON.writeValueAsBytes(answer);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  /** Null stands for an answer with no content. */
  static Object answer(Request request) throws IOException, ReflectiveOperationException {
    if (request.path().equals(List.of("config"))) {
      return ConfigResponse.builder().withOverride("prefix", prefixOf(request.query().get("warehouse"))).build();
    }
    InMemoryCatalog catalog = CATALOG_OF_PREFIX.get(request.path().get(0));
    if (catalog == null) {
      throw new IllegalArgumentException("no catalog has the prefix " + request.path().get(0));
    }
    switch (request.route()) {
      case "GET namespaces":
        return CatalogHandlers.listNamespaces(catalog, request.parent());
      case "POST namespaces":
        return CatalogHandlers.createNamespace(catalog, request.as(CreateNamespaceRequest.class));
      case "GET namespaces/{}":
        return CatalogHandlers.loadNamespace(catalog, request.namespace());
      case "DELETE namespaces/{}":
        CatalogHandlers.dropNamespace(catalog, request.namespace());
        return null;
      case "GET namespaces/{}/tables":
        return CatalogHandlers.listTables(catalog, request.namespace());
      case "POST namespaces/{}/tables":
        CreateTableRequest creation = request.as(CreateTableRequest.class);
        return creation.stageCreate()
            ? CatalogHandlers.stageTableCreate(catalog, request.namespace(), creation)
            : CatalogHandlers.createTable(catalog, request.namespace(), creation);
      case "POST namespaces/{}/register":
        return CatalogHandlers.registerTable(catalog, request.namespace(), request.as(RegisterTableRequest.class));
      case "GET namespaces/{}/tables/{}":
        return CatalogHandlers.loadTable(catalog, request.table());
      case "POST namespaces/{}/tables/{}":
        return CatalogHandlers.updateTable(catalog, request.table(), request.as(UpdateTableRequest.class));
      case "DELETE namespaces/{}/tables/{}":
        if (Boolean.parseBoolean(request.query().get("purgeRequested"))) {
          CatalogHandlers.purgeTable(catalog, request.table());
        } else {
          CatalogHandlers.dropTable(catalog, request.table());
        }
        return null;
      case "POST transactions/commit":
        List<UpdateTableRequest> changes = request.as(CommitTransactionRequest.class).tableChanges();
        if (changes.size() != 1) {
          throw new UnsupportedOperationException("a commit to several tables");
        }
        CatalogHandlers.updateTable(catalog, changes.get(0).identifier(), changes.get(0));
        return null;
      case "POST tables/rename":
        CatalogHandlers.renameTable(catalog, request.as(RenameTableRequest.class));
        return null;
      case "POST namespaces/{}/tables/{}/metrics":
        return null;
      case "GET namespaces/{}/views":
        return CatalogHandlers.listViews(catalog, request.namespace());
      case "POST namespaces/{}/views":
        return CatalogHandlers.createView(catalog, request.namespace(), request.as(CreateViewRequest.class));
      case "GET namespaces/{}/views/{}":
        return CatalogHandlers.loadView(catalog, request.table());
      case "POST namespaces/{}/views/{}":
        return CatalogHandlers.updateView(catalog, request.table(), request.as(UpdateTableRequest.class));
      case "DELETE namespaces/{}/views/{}":
        CatalogHandlers.dropView(catalog, request.table());
        return null;
      default:
        throw new UnsupportedOperationException(request.route());
    }
  }

  static synchronized String prefixOf(String warehouse) throws ReflectiveOperationException {
    if (warehouse == null) {
      throw new IllegalArgumentException("name a warehouse");
    }
    if (!PREFIX_OF_WAREHOUSE.containsKey(warehouse)) {
      String prefix = "catalog" + PREFIX_OF_WAREHOUSE.size();
      CATALOG_OF_PREFIX.put(prefix, emptyCatalog(warehouse));
      PREFIX_OF_WAREHOUSE.put(warehouse, prefix);
    }
    return PREFIX_OF_WAREHOUSE.get(warehouse);
  }

  static InMemoryCatalog emptyCatalog(String warehouse) throws ReflectiveOperationException {
    InMemoryCatalog catalog = new InMemoryCatalog();
    catalog.initialize("java", Map.of("warehouse", warehouse));
    // It has no setting for files on disk.
    Field io = InMemoryCatalog.class.getDeclaredField("io");
    io.setAccessible(true);
    io.set(catalog, LOCAL_FILES);
    return catalog;
  }
}
