import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import scala.Option;

/** Reads a JSON list of statements from each line, and prints what Spark answers to the last of them. */
public class Oracle {
    public static void main(String[] arguments) throws Exception {
        var out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        SparkSession spark = SparkSession.builder()
                .master("local[1]")
                .config("spark.ui.enabled", "false")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.sql.session.timeZone", "UTC")
                .config("spark.sql.timeType.enabled", "true")
                // This rule loses the ORDER BY of a query with a LIMIT, if a select list above it has a subquery.
                .config("spark.sql.optimizer.excludedRules",
                        "org.apache.spark.sql.catalyst.optimizer.PushProjectionThroughLimitAndOffset")
                // These only make small statements quick.
                .config("spark.sql.shuffle.partitions", "1")
                .config("spark.sql.adaptive.enabled", "false")
                .config("spark.sql.codegen.wholeStage", "false")
                .config("spark.sql.codegen.factoryMode", "NO_CODEGEN")
                .config("spark.sql.dataFrameQueryContext.enabled", "false")
                .config("spark.sql.artifact.isolation.enabled", "false")
                .config("spark.buffer.pageSize", "1m")
                .getOrCreate();
        spark.sparkContext().setLogLevel("OFF");
        var json = new ObjectMapper();
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            String[] script = json.readValue(line, String[].class);
            boolean changesSession = script.length > 1 || script[0].matches("(?is)(SET|CREATE) .*");
            SparkSession session = changesSession ? spark.newSession() : spark;
            out.println(json.writeValueAsString(answer(session, script)));
        }
        spark.stop();
    }

    static Map<String, Object> answer(SparkSession session, String[] script) {
        try {
            for (String statement : Arrays.copyOf(script, script.length - 1)) {
                session.sql(statement);
            }
            var result = session.sql(script[script.length - 1]);
            StructField[] fields = result.schema().fields();
            String zone = session.conf().get("spark.sql.session.timeZone");
            List<List<String>> rows = new ArrayList<>();
            for (InternalRow row : result.queryExecution().executedPlan().executeCollect()) {
                List<String> cells = new ArrayList<>();
                for (int index = 0; index < fields.length; index++) {
                    DataType type = fields[index].dataType();
                    cells.add(row.isNullAt(index) ? null : text(row.get(index, type), type, zone));
                }
                rows.add(cells);
            }
            var types = Arrays.stream(fields).map(field -> field.dataType().catalogString()).toList();
            return Map.of("types", types, "rows", rows);
        } catch (Exception | AssertionError | OutOfMemoryError | StackOverflowError error) {
            String kind = error instanceof SparkThrowable known ? known.getCondition() : null;
            String message = String.valueOf(error.getMessage()).lines().filter(text -> !text.isBlank()).findFirst().orElse("");
            return Map.of("kind", kind == null ? error.getClass().getSimpleName() : kind, "error", message);
        }
    }

    static String text(Object value, DataType type, String zone) {
        if (value instanceof byte[] bytes) {
            return "0x" + HexFormat.of().formatHex(bytes);
        }
        return String.valueOf(new Cast(new Literal(value, type), DataTypes.StringType, Option.apply(zone)).eval(null));
    }
}
