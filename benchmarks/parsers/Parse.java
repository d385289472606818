import com.sun.source.util.JavacTask;
import java.nio.charset.StandardCharsets;
import javax.tools.Diagnostic;
import javax.tools.ToolProvider;

/** Prints each file that javac's parser rejects. */
class Parse {
    public static void main(String[] names) throws Exception {
        var javac = ToolProvider.getSystemJavaCompiler();
        var files = javac.getStandardFileManager(null, null, StandardCharsets.ISO_8859_1);
        for (String name : names) {
            var task = javac.getTask(null, files, problem -> {
                if (problem.getKind() == Diagnostic.Kind.ERROR) System.out.println(name);
            }, java.util.List.of("-proc:none"), null, files.getJavaFileObjects(name));
            ((JavacTask) task).parse();
        }
    }
}
