package settings

import (
	"os/exec"
	"strings"
	"testing"

	"provenflow/internal/model/sensitive"
)

func sh(t *testing.T, line string, env ...string) string {
	cmd := exec.Command("sh", "-c", line)
	cmd.Env = append(env, "PATH=/usr/bin:/bin")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v: %s", line, err, out)
	}
	return string(out)
}

func TestCredentialsBecomeReferencesThatWork(t *testing.T) {
	for _, c := range []struct {
		command string
		env     []string
	}{
		{`PGPASSWORD=hunter2 printenv PGPASSWORD`, []string{"PGPASSWORD=hunter2"}},
		{`PGPASS=hunter2 printenv PGPASS`, []string{"PGPASS=hunter2"}},
		{`DB_PASS='hunter2 $x' printenv DB_PASS`, []string{"DB_PASS=hunter2 $x"}},
		{`export apiKey="hunter2 *"; echo "$apiKey"`, []string{"APIKEY=hunter2 *"}},
		{`DB_PASSWORD=hunter2\ \$x printenv DB_PASSWORD`, []string{"DB_PASSWORD=hunter2 $x"}},
		{`DB_PASSWORD='hunter2$'x"y z" printenv DB_PASSWORD`, []string{"DB_PASSWORD=hunter2$xy z"}},
		{`DATABASE_URL=postgres://app:hunter2@db/shop printenv DATABASE_URL`, []string{"DATABASE_URL_PASSWORD=hunter2"}},
		{`DATABASE_URL="postgres://app:hunter2@db/shop?a=b&c" printenv DATABASE_URL`, []string{"DATABASE_URL_PASSWORD=hunter2"}},
		{`echo 'postgres://app:$hunter2@db/shop'`, []string{"PASSWORD=$hunter2"}},
		{`DB=postgres://app:hunter2/x+y@db/shop printenv DB`, []string{"DB_PASSWORD=hunter2/x+y"}},
		{`echo 'amqp://app:12/hunter2@x@mq' redis://:/hunter2@db`, []string{"PASSWORD=12/hunter2@x", "PASSWORD_2=/hunter2"}},
		{`echo 'root:hunter2/x@tcp(db:3306)/shop'`, []string{"PASSWORD=hunter2/x"}},
		{`echo 'redis://:hunter2@[::1]:6379'`, []string{"PASSWORD=hunter2"}},
		{`echo mongodb+srv://app:hunter2@x@10.0.0.1`, []string{"PASSWORD=hunter2@x"}},
		{`DSN='root:hunter2@tcp(db:3306)/shop' printenv DSN`, []string{"DSN_PASSWORD=hunter2"}},
		{`echo -dsn "root:hunter2@unix(/run/db.sock)/shop" "root:hunter2@/shop"`, []string{"PASSWORD=hunter2"}},
		{`echo "host=db password=hunter2 sslmode=disable"`, []string{"PASSWORD=hunter2"}},
		{`echo 'jdbc:postgresql://db/shop?password=hunter2&ssl=true'`, []string{"PASSWORD=hunter2"}},
		{`echo --api-key hunter2 --db.password=hunter2b -Dapp.secret=hunter2c`, []string{"API_KEY=hunter2", "DB_PASSWORD=hunter2b", "DAPP_SECRET=hunter2c"}},
		{`echo a://u:hunter2@h b://u:hunter2b@h`, []string{"PASSWORD=hunter2", "PASSWORD_2=hunter2b"}},
		{`sh -c 'TOKEN=hunter2 printenv TOKEN'`, []string{"TOKEN=hunter2"}},
		{`sh -c 'TOKEN="hunter2 b" printenv TOKEN'`, []string{"TOKEN=hunter2 b"}},
		{`sh -c "TOKEN='hunter2 b' printenv TOKEN"`, []string{"TOKEN=hunter2 b"}},
		{`echo mysql -u root -phunter2 shop; echo -pretty`, []string{"PASSWORD=hunter2"}},
		{`echo /usr/bin/mariadb -p'hunter2 $x'`, []string{"PASSWORD=hunter2 $x"}},
		{`sh -c 'echo redis-cli -h db -a hunter2 ping'`, []string{"PASSWORD=hunter2"}},
		{`echo redis-server --requirepass "hunter2" && echo mongosh -u a -p hunter2b`, []string{"PASSWORD=hunter2", "PASSWORD_2=hunter2b"}},
		{`echo sshpass -p hunter2 ssh -p 2222 db`, []string{"PASSWORD=hunter2"}},
		{`echo curl -su ann:hunter2 localhost`, []string{"PASSWORD=hunter2"}},
		{`echo curl --user 'ann:hunter2 $x' localhost`, []string{"PASSWORD=hunter2 $x"}},
		{`echo ./app -u "ann:hunter2" --auth=bob:hunter2b`, []string{"PASSWORD=hunter2", "PASSWORD_2=hunter2b"}},
		{`echo -H 'Authorization: Bearer hunter2' -H "X-Api-Key: hunter2b"`, []string{"AUTHORIZATION=hunter2", "X_API_KEY=hunter2b"}},
		{`TOKEN=${FROM_CI:-hunter2} printenv TOKEN`, []string{"FROM_CI=hunter2"}},
		{`echo "${DB:-postgres://app:hunter2@db/shop}"`, []string{"PASSWORD=hunter2"}},
		{`echo '{"db": {"password": "hunter2"}}'`, []string{"PASSWORD=hunter2"}},
		{`PAGERDUTY_TOKEN=hunter2 API_KEY_PROD=hunter2b printenv PAGERDUTY_TOKEN API_KEY_PROD`, []string{"PAGERDUTY_TOKEN=hunter2", "API_KEY_PROD=hunter2b"}},
		{`PAY=sk_` + `live_hunter2Zq8vT3kLm9Xw2 printenv PAY`, []string{"PAY=sk_" + "live_hunter2Zq8vT3kLm9Xw2"}},
		{`echo --pay 'sk_` + `live_hunter2Zq8vT3kLm9Xw2'`, []string{"PAY_KEY=sk_" + "live_hunter2Zq8vT3kLm9Xw2"}},
		{`echo docker run -e PAY=whsec_hunter2Zq8vT3kLm9Xw2 app`, []string{"PAY=whsec_hunter2Zq8vT3kLm9Xw2"}},
		{`ALERTS=https://hooks.example/services/T01/B01/hunter2Zq8vT3kLm9Xw2Rb5 printenv ALERTS`, []string{"ALERTS_KEY=hunter2Zq8vT3kLm9Xw2Rb5"}},
		{`ERRORS="https://hunter2Zq8vT3kLm9Xw2@errors.example/42" printenv ERRORS`, []string{"ERRORS_KEY=hunter2Zq8vT3kLm9Xw2"}},
		{`RPC=https://node.example/v3/hunter2Zq8vT3kLm9Xw2 printenv RPC`, []string{"RPC_KEY=hunter2Zq8vT3kLm9Xw2"}},
		{`WHO=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.hunter2Zq8vT3kLm9Xw2 printenv WHO`, []string{"WHO=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.hunter2Zq8vT3kLm9Xw2"}},
		{`HEAD="Bearer hunter2Zq8vT3kLm9Xw2" printenv HEAD`, []string{"HEAD_KEY=hunter2Zq8vT3kLm9Xw2"}},
		{`ADMIN='$2a$10$hunter2ickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWyx' printenv ADMIN`, []string{"ADMIN=$2a$10$hunter2ickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWyx"}},
		{`SESSION=hunter2Zq8vT3kLm9Xw2 printenv SESSION`, []string{"SESSION=hunter2Zq8vT3kLm9Xw2"}},
		{`TOKEN=${CI_TOKEN:-hunter2} printenv TOKEN`, []string{"CI_TOKEN=hunter2"}},
		{`TOKEN=-hunter2 printenv TOKEN`, []string{"TOKEN=-hunter2"}},
		{`SECRET=/hunter2T3KLm9XW2Rb5/Zq8vT3kLm9Xw2Rb5aBB printenv SECRET`, []string{"SECRET=/hunter2T3KLm9XW2Rb5/Zq8vT3kLm9Xw2Rb5aBB"}},
		{"echo --token \\\n  hunter2 --secret\thunter2b", []string{"TOKEN=hunter2", "SECRET=hunter2b"}},
		{`BASIC_AUTH=ann:hunter2 PAY_KEY_2=hunter2b printenv BASIC_AUTH PAY_KEY_2`, []string{"BASIC_AUTH=ann:hunter2", "PAY_KEY_2=hunter2b"}},
		{`HASH_SALT=hunter2Zq8vT3kLm9Xw2 printenv HASH_SALT`, []string{"HASH_SALT=hunter2Zq8vT3kLm9Xw2"}},
		{`API_KEYS=hunter2Zq8vT3kLm9Xw2,9fK2xQ7Lm4Zp8Rt1 printenv API_KEYS`, []string{"API_KEYS=hunter2Zq8vT3kLm9Xw2,9fK2xQ7Lm4Zp8Rt1"}},
		{`PAY=sk_` + `live_hunter2aaaaaaaaaaaaaaaa printenv PAY`, []string{"PAY=sk_" + "live_hunter2aaaaaaaaaaaaaaaa"}},
		{`A=https://hooks.example/services/T01/B01/hunter2aaaaaaaaaaaaaaaaa printenv A`, []string{"A_KEY=hunter2aaaaaaaaaaaaaaaaa"}},
	} {
		saved := new(Settings).WithoutCredentials(c.command)
		if strings.Contains(saved, "hunter2") || len(References(saved)) != len(c.env) || new(Settings).WithoutCredentials(saved) != saved {
			t.Errorf("%s is saved as %s, and then as %s", c.command, saved, new(Settings).WithoutCredentials(saved))
		}
		if got, want := sh(t, saved, c.env...), sh(t, c.command); got != want {
			t.Errorf("%s prints %q, want %q", saved, got, want)
		}
		if _, value, _ := strings.Cut(c.env[0], "="); !strings.Contains(c.command, ":-") && !strings.Contains(strings.Join(new(Settings).Environment(c.command), "\n")+"\n", "_SECRET="+value+"\n") {
			t.Errorf("%s: %q is not known as a secret", c.command, value)
		}
		if got := sh(t, saved); !strings.Contains(got, unsetValue) {
			t.Errorf("%s prints %q without its variables", saved, got)
		}
	}
}

func TestOtherCommandsStayAsTheyAre(t *testing.T) {
	for _, command := range []string{
		`go run . --port 8080`,
		`PASSWORD=$SECRET TOKEN="${CI_TOKEN}" API_KEY=$(cat key) ./app --password "$P"`,
		`sh -c 'TOKEN=$T DB=postgres://app:$P@db ./app'`,
		`DB=postgres://app:${P}@db/shop ./app`,
		`DB="postgres://app:$P@db/shop" ./app`,
		`DB=postgres://app@localhost:5432/shop ./app http://localhost:8080/@me`,
		`TLS_KEY=/etc/app.key ./app --secret ./secret.txt --private-key ../key.pem --tls-key certs/server.pem`,
		`BYPASS=cache COMPASS=north PWD=app USE_TOKEN=false MAX_TOKENS=100 ./app`,
		`./app --ask-password --verbose --password-file=db.txt`,
		`./app --sort-key name --cache-key=v2 PARTITION_KEY=tenant`,
		`docker run -u 1000:1000 --user node:node -p8080:80 -a stdout app`,
		`docker run -u $UID:$GID --user "$(id -u):$(id -g)" --name mysql -p3306:3306 --network mongo -p 80:80 app`,
		`./app --db mysql -port 8080 -a 0.0.0.0:8080 -u http://localhost:80 && ./app --store mongo -p 8080`,
		`mysql -u root -p shop <schema.sql && mysql -p"$P" && curl -u "ann:$P" localhost && ./app -p 80`,
		`SESSION=cookie PIN=13 SEED=42 PLAN=price_1Hh4pQ7aSd1Ee5Uu PUBLIC_KEY=Zq8vT3kLm9Xw2Rb5 ./app --auth basic --port "${PORT:-8080}"`,
		`echo password reset && curl -O https://files.example/9fK2xQ7Lm4Zp8Rt1/app && ./app`,
		"./app --ask-password \\\n  --verbose",
		`NEO4J_AUTH=none SMTP_AUTH=login CACHE_KEY_2=users SECRET=/run/secrets/app2/db3/v1/k8s/Password ./app`,
		`./app http://localhost:8080/users/ann@example.test "http://localhost:$PORT/u/a@b" 'postgres://db:5432/shop?user=ann@corp' http://[::1]:80/a@b`,
		`./app "postgres://db:${PORT}/shop?user=ann@corp" docker://hub:5000/app@next`,
		`docker run app:1.2@sha256:0123abcd`,
		`deno run npm:serve@14.2.1 && npx npm:tool@latest`,
		`git clone git@example.com:shop/app && make run`,
	} {
		if saved := new(Settings).WithoutCredentials(command); saved != command {
			t.Errorf("%s is saved as %s", command, saved)
		}
	}
}

func TestShapesAndListsInACommand(t *testing.T) {
	s := &Settings{Secrets: sensitive.Fields{Secret: []string{"tenant", "mail.host"}, Public: []string{"ADMIN_PASSWORD", "password", "PAY"}}}
	for command, want := range map[string]string{
		`DB_PASSWORD=$'hun\'ter2 $x' ./app --token $'$hunter2'`:                                 `DB_PASSWORD="${DB_PASSWORD:-unset}" ./app --token "${TOKEN:-unset}"`,
		`mysql -p$'hunter2' && DB=$'pg://a:hunter3@db\n' ./app`:                                 `mysql -p"${PASSWORD:-unset}" && DB=$'pg://a:'"${DB_PASSWORD:-unset}"$'@db\n' ./app`,
		`HSM_PIN=4821 TO=GB82WEST12345698765432 ./app`:                                          `HSM_PIN="${HSM_PIN:-unset}" TO="${TO:-unset}" ./app`,
		`W='legal winner thank year wave sausage worth useful legal winner thank yellow' ./app`: `W=''"${W:-unset}"'' ./app`,
		`TENANT=acme ADMIN_PASSWORD=throwaway ./app --password real password=real`:              `TENANT="${TENANT:-unset}" ADMIN_PASSWORD=throwaway ./app --password "${PASSWORD:-unset}" password="${PASSWORD:-unset}"`,
		`P=${PASSWORD:=real} E=https://abcdef0123456789abcdef0123456789@errors.example/1 ./app`: `P=${PASSWORD:=unset} E=https://"${E_KEY:-unset}"@errors.example/1 ./app`,
		`./app mail.host=a.test db.host=b.test`:                                                 `./app mail.host="${MAIL_HOST:-unset}" db.host=b.test`,
		`PAY=sk_` + `test_Zq8vT3kLm9Xw2Rb5 ./app`:                                               `PAY=sk_` + `test_Zq8vT3kLm9Xw2Rb5 ./app`,
	} {
		if got := s.WithoutCredentials(command); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
