// SPDX-License-Identifier: MIT
// Logs each line of its input through log4j2 or logback, whichever its argument names.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.function.Consumer;

public class Lines {
    public static void main(String[] arguments) throws Exception {
        Consumer<String> log = arguments[0].equals("log4j2")
            ? org.apache.logging.log4j.LogManager.getLogger("app")::info
            : org.slf4j.LoggerFactory.getLogger("app")::info;
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(log);
    }
}
