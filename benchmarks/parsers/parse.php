<?php
// Prints each file that PHP's parser rejects.
foreach (array_slice($argv, 1) as $name) {
    try {
        token_get_all(file_get_contents($name), TOKEN_PARSE);
    } catch (CompileError) {
        echo $name, "\n";
    }
}
