#!/bin/sh
# Walks the whole flow on the sample, in a temporary folder. Run it with `make demo`, which builds the programs.
# It uses PostgreSQL if that is installed; `make demo POSTGRES=` does without.
set -eu
step() { printf '\n── %s\n\n' "$*"; }

initdb=$(ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -n 1 | grep . || command -v initdb || true)
POSTGRES=${POSTGRES-${initdb%/*}}
work=$(mktemp -d)
children=''
trap 'kill $children 2>/dev/null || true; stop_postgres; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$work"
mkdir "$work/project" "$work/clone" "$work/db"
cd "$work/project"

# PostgreSQL refuses to run as root.
as_user=''
if [ "$(id -u)" = 0 ]; then
	as_user='runuser -u nobody --'
	chown nobody "$work/db"
fi
stop_postgres() {
	[ ! -f "$work/db/postmaster.pid" ] || $as_user "$POSTGRES/pg_ctl" -s -D "$work/db" -m immediate stop
}

unset DATABASE_URL
if [ -n "$POSTGRES" ]; then
	step "Start PostgreSQL and the payments service"
	db_port=$(freeport)
	echo demo-password >"$work/password"
	chmod 644 "$work/password"
	$as_user "$POSTGRES/initdb" -D "$work/db" -U shop --pwfile "$work/password" -A scram-sha-256 -E UTF8 --locale C --no-sync >/dev/null
	$as_user "$POSTGRES/pg_ctl" -s -D "$work/db" -l "$work/db/log" -o "-F -p $db_port -k $work/db" start
	export DATABASE_URL="postgres://shop:demo-password@localhost:$db_port/postgres"
else
	step "Start the payments service (with no PostgreSQL, the shop keeps its data in memory)"
fi
payments_port=$(freeport)
payments "$payments_port" 2>/dev/null &
payments=$!
children=$payments
PORT=$(freeport)
export PORT PAYMENTS_URL="http://localhost:$payments_port"

step "keploy record -c ./orders, 35 requests, then stop it"
cp "$(command -v orders)" orders
keploy record -c ./orders &
record=$!
children="$payments $record"
traffic "$PORT"
kill $record
wait $record

step "Stop the dependencies, and run the gate: keploy test"
kill $payments
children=''
stop_postgres
keploy test

step "What CI sees: only the files on the commit: line"
keploy status >"$work/status"
cp -R --parents $(sed -n 's/^commit: *//p' "$work/status") orders "$work/clone"
cd "$work/clone"
keploy test >"$work/ci" || { cat "$work/ci" && exit 1; }
grep -E '^(SET|phase:)' "$work/ci"

step "A regression, euros for dollars: keploy test"
cp "$(command -v orders-in-euros)" orders
if keploy test; then
	echo "the gate missed the regression" >&2
	exit 1
fi
step "Done: green on the unchanged app, red on the changed one"
