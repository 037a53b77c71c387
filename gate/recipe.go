package gate

import (
	"cmp"
	"path"
	"strconv"
	"strings"
)

// Workflow is where the recipe goes, from the top of the repository.
const Workflow = ".github/workflows/keploy.yml"

// Recipe is a GitHub Actions job that runs the gate.
type Recipe struct {
	Commit  string // of this keploy; empty if its build does not say
	Folder  string // where Command runs, from the top of the repository
	Reports string // the reports' folder, from Folder
	Command string
	Secrets bool // a set needs KEPLOY_SECRETS
}

func (r Recipe) String() string {
	env := ""
	if r.Secrets {
		env = "\n        env:\n          KEPLOY_SECRETS: ${{ secrets.KEPLOY_SECRETS }}"
	}
	return strings.NewReplacer(
		"GATE_ENV", env,
		"COMMIT", cmp.Or(r.Commit, "HEAD"),
		"FOLDER", yamlText(cmp.Or(r.Folder, ".")),
		"REPORTS", yamlText(path.Join(r.Folder, r.Reports)),
		"COMMAND", noExpression(r.Command),
	).Replace(recipe)
}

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
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Build keploy
        env:
          KEPLOY_REPO: ${{ vars.KEPLOY_REPO }}
        run: |
          case "${KEPLOY_REPO:?set the Actions variable KEPLOY_REPO to the git URL of keploy}" in
            *:* | /*) url=$KEPLOY_REPO ;;
            *) url=$GITHUB_SERVER_URL/$KEPLOY_REPO ;;
          esac
          git clone --quiet "$url" "$RUNNER_TEMP/keploy"
          git -C "$RUNNER_TEMP/keploy" checkout --quiet --detach COMMIT
          CGO_ENABLED=0 go build -C "$RUNNER_TEMP/keploy" -o "$RUNNER_TEMP/bin/keploy" ./cmd/keploy
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      # Install the app's packages and build it here: it has no network during the gate.
      # It needs no database or service, except those that mock.real lists.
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
