package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"threadsmith/internal/testneed"
)

// withPrograms puts the folders of some programs on the PATH of a sandboxed world.
func (w *world) withPrograms(programs ...string) *world {
	path := programPath(w)
	for _, program := range append(programs, "bwrap") {
		path += ":" + filepath.Dir(testneed.Program(w, program))
	}
	// The machine's own settings of npm and pip must not send a test to its mirrors.
	w.env = append(w.env, "PATH="+path, "NPM_CONFIG_REGISTRY=file:///", "PIP_INDEX_URL=file:///", "PIP_EXTRA_INDEX_URL=file:///")
	return w
}

// site starts a server on the machine's loopback, and returns its address.
func (w *world) site() string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "hello") }))
	w.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestARefusedHostIsNamedWithTheLineThatAllowsIt(t *testing.T) {
	w := on(t, "local").sandboxed().withPrograms("curl")
	address := w.site()
	line := fmt.Sprintf(`sandbox: {allow: [%q]}`, address)
	w.set("setup", fmt.Sprintf(`"curl -fsS --noproxy '' http://%s"`, address))
	w.has(w.fails("doctor"), "refused "+address, line)
	k := w.approved()
	w.has(w.fails("scan"), "the sandbox refused a host", address)
	w.has(k.last("FAILED"), "refused connections to `"+address+"`", line)

	w.set("sandbox", fmt.Sprintf("{allow: [%q]}", address))
	k.say("[RESUME]")
	w.scan()
	k.last("FORGED")
}

func TestOnlyTheBaseSaysWhichRegistriesAreOpen(t *testing.T) {
	w := on(t, "local").sandboxed().withPrograms("curl")
	mirror, planted := w.site(), w.site()
	w.push(trunk, trunk, files{".npmrc": "registry=http://" + mirror + "/\n"})
	w.set("gates", fmt.Sprintf(`[{run: "curl -fsS http://%s && ! curl -fsS --noproxy '' http://%s"}]`, mirror, planted))
	w.agent.does("forge", "echo @a:registry=http://"+planted+"/ >>.npmrc; "+forges)
	// The repair is a job that has the agent's file checked out from its start.
	w.agent.does("review", objects, accepts)
	k := w.open("Greet")
	k.say("[PLAN] Greet.")
	k.say("approve")
	w.scan()
	equal(w, "repairs", w.agent.runs("repair"), 1)
	w.has(k.last("REVIEW"), "It is sound")
}

func TestThreeTicketsAtOnceEachHaveTheirOwnRedisAndPostgres(t *testing.T) {
	w := on(t, "local").sandboxed().withPrograms("redis-server", "redis-cli", "initdb", "postgres", "psql")
	w.set("sandbox", "{env: [PGHOST=127.0.0.1, PGUSER=postgres]}")
	w.set("services", `[
		{name: redis, run: redis-server --port 6379, ready: redis-cli ping},
		{name: postgres, run: "initdb --no-sync -U postgres -D data && postgres -D data -k /tmp", ready: psql -c "select 1"}]`)
	w.set("setup", `'psql -c "create table seen (who text)"'`)
	const visit = `redis-cli incr visits; psql -qAt -c "insert into seen values (user); " -c "select count(*) from seen"`
	w.set("gates", fmt.Sprintf(`[{run: 'test "$(echo $(%s))" = "1 1"'}]`, visit))
	// Each agent uses its servers while all three are running, and leaves data there.
	w.agent.does("forge", `first=$(`+visit+`); hold; echo $first $(`+visit+`) >"$run/saw"; `+forges)
	tickets := []ticket{w.approved(), w.approved(), w.approved()}
	scan := w.start("scan")
	var runs []heldRun
	for _, k := range tickets {
		runs = append(runs, w.agent.held("forge", k.id, 1))
	}
	for _, run := range runs {
		run.release()
	}
	scan.exits(0)
	for _, k := range tickets {
		k.shows("FORGED REVIEW")
		saw, err := os.ReadFile(w.agent.runFile("forge", k.id, 1, "saw"))
		must(w, err)
		w.has(string(saw), "1 1 2 2")
		w.has(k.last("FORGED"), "passed")
	}
	if runs := w.agent.runs("repair"); runs > 0 {
		t.Errorf("gates found used servers %d times", runs)
	}
}

func TestAPassedLimitAndADeadServiceFailTheJobInPlainWords(t *testing.T) {
	for name, test := range map[string]struct{ key, value, want string }{
		"limit": {
			"sandbox", "{limits: {processes: 16}}", "more than 16 processes. If it needs that much, raise `sandbox.limits.processes`",
		},
		"service": {"services", `[{name: db, run: "exit 3", ready: "false"}]`, "The service `db` ended with exit status 3"},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, "local").sandboxed().set(test.key, test.value)
			w.agent.does("forge", "for n in $(seq 20); do sleep 100 & done; wait")
			k := w.approved()
			w.fails("scan")
			w.has(k.last("FAILED"), test.want)
		})
	}
}

func TestTheCacheHoldsOnlyWhatMergedCodeBuilt(t *testing.T) {
	w := on(t, "local").sandboxed()
	log := filepath.Join(w.agent.dir, "builds")
	w.set("sandbox", fmt.Sprintf("{mounts: [%q]}", w.agent.dir+":rw"))
	// The gate notes what it found cached, and then caches something large that is named after the code.
	w.push(trunk, trunk, files{"build.sh": `code=$(ls greeting-* || echo base)
echo "$code found" $(ls "$XDG_CACHE_HOME") >>` + log + `
head -c 2000000 /dev/zero >"$XDG_CACHE_HOME/$code"`})
	w.set("gates", `[{run: sh build.sh}]`)
	w.agent.does("forge", `touch "$XDG_CACHE_HOME/lie"; `+forges)
	for range 3 {
		w.approved()
		w.scan()
	}
	builds, err := os.ReadFile(log)
	must(w, err)
	const want = "greeting-1.txt found\nbase found\ngreeting-2.txt found base\ngreeting-3.txt found base\n"
	if string(builds) != want {
		t.Errorf("the builds were:\n%swant:\n%s", builds, want)
	}
}

func TestWhatSetupInstalledFromUnmergedCodeReachesNoOtherTicket(t *testing.T) {
	w := on(t, "local")
	w.push(trunk, trunk, files{".gitignore": "installed\n", "inputs": "1\n"})
	w.set("setup", `"ls >installed"`).set("setup_inputs", "[inputs]")
	w.set("gates", `[{run: 'test -e greeting-1.txt || ! grep greeting-1 installed'}]`)
	w.agent.does("forge", "echo 2 >inputs; "+forges)
	for range 2 {
		k := w.open("Greet")
		k.say("[PLAN] Greet.")
		k.say("approve")
		w.scan()
		k.shows("FORGED REVIEW")
	}
	equal(w, "repairs", w.agent.runs("repair"), 0)
}
