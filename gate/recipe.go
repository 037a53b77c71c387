package gate

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Workflow is where the recipe goes, from the top of the repository.
const Workflow = ".github/workflows/keploy.yml"

// Recipe is a GitHub Actions job that runs the gate.
type Recipe struct {
	Commit  string // of this keploy; empty if its build does not say
	Source  string // the git URL of keploy, if it is known
	Folder  string // where Command runs, from the top of the repository
	Reports string // the reports' folder, from Folder
	Command string
	Secrets bool // a set needs KEPLOY_SECRETS
	Fetches []Fetch
	Real    []string // mock.real
}

func (r Recipe) String() string {
	env, steps := "", ""
	for _, step := range r.Fetches {
		steps += step.String()
	}
	steps += "      # Build the app here if its command does not, and install whatever else it needs: the gate downloads nothing.\n"
	if len(r.Real) == 0 {
		steps += "      # It needs no database or service, as all its calls are answered from the mocks.\n"
	} else {
		steps += "      # The gate really calls what mock.real lists, writes included, and is red if a test cannot reach it.\n" +
			"      # Start these here, or give the job a way to them: " + Words(r.Real...) + "\n"
	}
	if r.Secrets {
		steps += "      # A fork's pull request gets no secrets. There the sets that need them are NOT RUN, the others run, and the job is red.\n"
		env = "\n        env:\n          KEPLOY_SECRETS: ${{ secrets.KEPLOY_SECRETS }}"
	}
	return strings.NewReplacer(
		"GATE_ENV", env,
		"APP_STEPS\n", steps,
		"SOURCE", PlainSource(r.Source),
		"COMMIT", cmp.Or(r.Commit, "HEAD"),
		"FOLDER", yamlText(cmp.Or(r.Folder, ".")),
		"REPORTS", yamlText(path.Join(r.Folder, r.Reports)),
		"COMMAND", noExpression(r.Command),
	).Replace(recipe)
}

var plainSource = regexp.MustCompile(`^[\w:/.~+-]+$`)

// PlainSource returns a URL that can be printed in the recipe, and "" for any other, as one with a login.
func PlainSource(url string) string { return plainSource.FindString(url) }

func yamlText(text string) string { return strconv.Quote(noExpression(text)) }

// noExpression keeps Actions from evaluating a user's text.
func noExpression(text string) string { return strings.ReplaceAll(text, "${{", "${{ '${{' }}") }

const recipe = `name: keploy
on: [push, pull_request]
permissions:
  contents: read
jobs:
  keploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Build keploy
        env:
          # A fork's pull request gets no Actions variables, so keploy's git URL or OWNER/NAME belongs between the quotes.
          KEPLOY_REPO: ${{ vars.KEPLOY_REPO || 'SOURCE' }}
        run: |
          case "${KEPLOY_REPO:?write the git URL of keploy after KEPLOY_REPO in this workflow}" in
            *:* | /*) url=$KEPLOY_REPO ;;
            *) url=$GITHUB_SERVER_URL/$KEPLOY_REPO ;;
          esac
          git clone --quiet "$url" "$RUNNER_TEMP/keploy"
          git -C "$RUNNER_TEMP/keploy" checkout --quiet --detach COMMIT
          CGO_ENABLED=0 go build -C "$RUNNER_TEMP/keploy" -o "$RUNNER_TEMP/bin/keploy" ./cmd/keploy
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
APP_STEPS
      - name: Run the gateGATE_ENV
        working-directory: FOLDER
        run: |
          COMMAND
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: keploy-reports
          path: REPORTS
`
