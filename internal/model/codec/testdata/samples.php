<?php
// As samples.py.
[, $id, $unique, , $number] = $argv;
function show($name, $data) { echo $name, ' ', bin2hex($data), "\n"; }
enum Size { case Large; }
class Cart { public $size = Size::Large; function __construct(private $owner) {} }

session_start(['save_path' => sys_get_temp_dir(), 'use_cookies' => 0]);
$_SESSION = ['user' => $id, 'seen' => [(int) $number]];
$session = session_encode();
session_destroy();
show('session', $session);

$cart = new Cart($id);
show('serialize', serialize([$id => [(int) $number, $number + .5, null, true], 7 => hex2bin(strtr($unique, ['-' => ''])), 'cart' => $cart, 'again' => $cart]));
show('twice', serialize(serialize(['id' => $id])));
show('json', json_encode(['command' => serialize([$id, 'a/b'])]));
