<?php
// Usage: php probes.php LOG FILE... Rewrites each file so that a statement which starts a line
// appends FILE:LINE to LOG, the first time that it runs in a request.
[, $log] = $argv;
$starts = [T_IF, T_FOREACH, T_WHILE, T_SWITCH, T_RETURN, T_ECHO, T_UNSET, T_VARIABLE, T_STRING];

foreach (array_slice($argv, 2) as $file) {
    $source = '';
    $brackets = ['{'];
    $previous = null;
    foreach (PhpToken::tokenize(file_get_contents($file)) as $token) {
        $follows = $previous?->is([';', '{', '}']) && $previous->line < $token->line;
        if ($follows && end($brackets) === '{' && $token->is($starts)) {
            $place = "$file:$token->line";
            $source .= "\$GLOBALS['probed']['$place'] ??= file_put_contents('$log', \"$place\\n\", FILE_APPEND); ";
        }
        $source .= $token->text;
        if ($token->is([T_INLINE_HTML, T_ENCAPSED_AND_WHITESPACE])) {
            $previous = null; // its text may look like a bracket
            continue;
        }
        if ($token->is(['(', '[', '{', '${', '#['])) {
            $brackets[] = $token->is(T_CURLY_OPEN) ? '"' : $token->text;
        } elseif ($token->is([')', ']', '}'])) {
            array_pop($brackets);
        }
        $previous = $token->isIgnorable() ? $previous : $token;
    }
    file_put_contents($file, $source);
}
