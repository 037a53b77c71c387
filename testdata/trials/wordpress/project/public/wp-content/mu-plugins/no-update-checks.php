<?php
// Plugin Name: No update checks
foreach (['core' => 'wp_version_check', 'plugins' => 'wp_update_plugins', 'themes' => 'wp_update_themes'] as $what => $check) {
    remove_action('admin_init', "_maybe_update_$what");
    remove_action($check, $check);
}
add_filter('translations_api', fn() => ['translations' => []]);
