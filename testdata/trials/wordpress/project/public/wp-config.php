<?php
$database = parse_url(getenv('MARIADB_URL'));
define('DB_HOST', "$database[host]:$database[port]");
define('DB_NAME', substr($database['path'], 1));
define('DB_USER', $database['user']);
define('DB_PASSWORD', $database['pass']);
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $use) {
    define("{$use}_KEY", getenv('SECRET_KEY') . " $use key");
    define("{$use}_SALT", getenv('SECRET_KEY') . " $use salt");
}
define('WP_HOME', 'http://127.0.0.1:' . getenv('PORT'));
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
