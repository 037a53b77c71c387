# Saves the starting data, restores it, or prints each row after the name of its table.
set -eu
login="--no-defaults --host=127.0.0.1 --port=$MARIADB_PORT --user=app --password=$MARIADB_PASSWORD --default-character-set=utf8mb4"
case $1 in
save) mariadb-dump $login --add-drop-database --databases app >"$WORK/saved.sql" ;;
restore) mariadb $login <"$WORK/saved.sql" ;;
print)
	mariadb-dump $login --compact --no-create-info --skip-extended-insert app >"$WORK/rows.sql"
	sed -n 's/^INSERT INTO `\([^`]*\)` VALUES/\1/p' "$WORK/rows.sql"
	;;
esac
