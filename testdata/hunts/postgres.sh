# Saves the starting data, restores it, or prints each row after the name of its table.
set -eu
admin() { psql -q -v ON_ERROR_STOP=1 "${POSTGRES_URL%/*}/template1?sslmode=disable" "$@"; }
case $1 in
save) admin -c 'CREATE DATABASE saved TEMPLATE app' ;;
restore) admin -c 'DROP DATABASE app WITH (FORCE)' -c 'CREATE DATABASE app TEMPLATE saved' ;;
print)
	psql -qAt -v ON_ERROR_STOP=1 "$POSTGRES_URL?sslmode=disable" <<-'END'
		SELECT format('SELECT %L, to_json(t) FROM %1$I t', tablename) FROM pg_tables WHERE schemaname = 'public'
		\pset fieldsep ' '
		\gexec
	END
	;;
esac
