package e2e

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"threadsmith/tracker/trackertest"
)

func TestBoardInABrowser(t *testing.T) {
	w := on(t, "github")
	b := w.browser()
	var fetched trackertest.Counter
	elsewhere := httptest.NewServer(fetched.Wrap(http.NotFoundHandler()))
	defer elsewhere.Close()

	title := `</title><img src="` + elsewhere.URL + `" onerror="window.hacked=1">` + strings.Repeat("W", 120)
	hostile := w.open(title)
	calm := w.open("Greet the user")
	w.desk.Comment(stranger, hostile.id, "[APPROVE]\n\n<script>window.hacked=1</script>\n\n"+
		"![pixel]("+elsewhere.URL+") [here](javascript:window.hacked=1)\n\n"+
		"</div></li></ol></main><form action="+elsewhere.URL+"><input autofocus>\n\n"+
		"|"+strings.Repeat("wide|", 60)+"\n|"+strings.Repeat("-|", 60))
	w.agent.does("forge", `seq 100 >&2; echo '<b>at work</b>' >&2; hold; seq 50 >&2; `+
		writes+`echo '{"summary": "It greets.", "lessons": ["Be polite."]}'`)
	s := w.serve(often)
	hostilePage := s.url + "/tickets/shop/" + hostile.id
	calmPage := s.url + "/tickets/shop/" + calm.id

	b.do(chromedp.Navigate(s.url))
	b.refreshUntil(`$$("#waiting .errand").length == 2`)
	b.holds(fmt.Sprintf(`$$("#waiting .title").some(a => a.textContent == %q)`, title))
	w.has(b.value(`$$("#waiting .button").map(a => a.href)`), calm.read().Comments[0].URL)

	t.Log("the keyboard")
	b.press(kb.Tab)
	b.holds(`document.activeElement.matches(".skip") && document.activeElement.offsetWidth > 50`)
	b.shortcut("jjk")
	b.holds(`document.activeElement == $("#waiting .title")`)
	b.shortcut("/greet")
	b.awaits(`$$("#tickets .row").length == 1 && location.search == "?q=greet"`)

	t.Log("an update that comes by itself keeps the filter, a fold, the scroll and the focus")
	b.value(`$("#days").open = true, scrollTo(0, 90), $("#tickets .title").focus({preventScroll: true})`)
	const place = `[$("input[name=q]").value, $("#days").open, scrollY, document.activeElement.textContent]`
	equal(w, "the place", b.value(place), "greet,true,90,Greet the user")
	calm.say("approve")
	run := w.agent.held("forge", calm.id, 1)
	b.awaits(`$("#running .title") && document.title == "threadsmith"`)
	b.holds(`$("#tickets .state").textContent == "approved"`)
	w.has(b.value(place), "greet,true,", ",Greet the user")
	b.holds(`scrollY > 40`)

	t.Log("the log is live, and stays where it was scrolled to")
	b.press(kb.Enter)
	b.awaits(fmt.Sprintf(`location.href == %q && $("#live.on")`, calmPage))
	b.refreshUntil(`$("#log").innerText.includes("<b>at work</b>")`)
	b.holds(`$("#agent").open && $("#log").scrollTop > 1000`)
	b.value(`$("#log").scrollTop = 200, $("#log").focus()`)
	run.release()
	b.refreshUntil(`$(".verdict")?.textContent == "Merge"`)
	b.holds(`$("#agent").open && $("#log").scrollTop == 200 && document.activeElement == $("#log")`)
	equal(w, "the folds of reports", b.value(`$$(".prose summary").map(s => s.textContent)`), "Lessons")
	w.has(b.value(`$("#facts").innerText`), "approved by", "about $", "draft")

	t.Log("other people's text stays text")
	b.do(chromedp.Navigate(hostilePage))
	equal(w, "the heading", b.value(`$("h1").textContent`), title)
	w.has(b.value(`$("#thread").innerText`), "<script>window.hacked=1</script>", "[image: pixel]", "its author is not an approver")
	b.holds(`!window.hacked && !$("main :is(img, script, form, input, a[href^=javascript])") && $("main #ignored")`)

	t.Log("a phone, by day and by night")
	b.do(chromedp.EmulateViewport(360, 740))
	for scheme, background := range map[string]string{"light": "rgb(247, 247, 245)", "dark": "rgb(19, 20, 23)"} {
		b.prefers(scheme)
		equal(w, scheme, b.value(`getComputedStyle(document.body).backgroundColor`), background)
	}
	for _, page := range []string{hostilePage, calmPage, s.url} {
		b.do(chromedp.Navigate(page))
		b.holds(`innerWidth == 360 && document.documentElement.scrollWidth <= 360`)
	}
	equal(w, "the console", b.console.String(), "")
	equal(w, "requests elsewhere", len(fetched.Take()), 0)

	t.Log("with no script, and with no server")
	b.dropScripts(true)
	b.do(chromedp.Navigate(s.url), chromedp.SendKeys(chromedp.CSS("input[name=q]"), "greet"+kb.Enter))
	b.awaits(`location.search == "?q=greet" && $$("#tickets .row").length == 1 && $("#live:empty")`)
	b.dropScripts(false)
	b.do(chromedp.Reload())
	s.kill()
	b.refreshUntil(`$("#live.off") && $("#tickets .row")`)
}

// answers checks the status of a GET, with a header if one is given.
func answers(w *world, want int, address string, header ...string) {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, address, nil)
	must(w, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := http.DefaultClient.Do(request)
	must(w, err)
	defer reply.Body.Close()
	equal(w, fmt.Sprint(address, header), reply.StatusCode, want)
}

func TestExposingWebhooksDoesNotExposeTheBoard(t *testing.T) {
	w := on(t, "local")
	w.top["hooks_listen"] = "127.0.0.1:0"
	s := w.serve(never)
	target, err := url.Parse(s.url)
	must(w, err)
	tunnel := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer tunnel.Close()

	for _, path := range []string{"/", "/assets/board.css"} {
		answers(w, 200, s.url+path)
		answers(w, 403, s.url+path, "Host", "other.example")
		answers(w, 403, tunnel.URL+path)
		answers(w, 404, s.listening("hooks_listen")+path)
	}
	answers(w, 403, tunnel.URL+"/hooks/../")
	answers(w, 404, tunnel.URL+"/hooks/..%2F..%2F/")
	answers(w, 403, tunnel.URL+"/metrics")
	answers(w, 200, tunnel.URL+"/healthz")
	_, said := request(t, http.MethodPost, tunnel.URL+"/hooks/shop", "{}")
	w.has(said, "webhook_secret_env")
}

func TestATokenIsAskedOfEveryone(t *testing.T) {
	const token = "made-up-board-token"
	w := on(t, "local")
	w.has(w.start("serve", "--allow-host", "board.example").exits(2), "needs a token")
	w.top["listen_token_env"] = "BOARD_TOKEN"
	w.has(w.start("serve").exits(2), "BOARD_TOKEN", "at least 8 characters")

	w.env = append(w.env, "BOARD_TOKEN="+token+"\n")
	p := w.start("serve", "--allow-host", "board.example")
	address := p.listening("listen")
	for _, path := range []string{"/", "/assets/board.js", "/metrics"} {
		answers(w, 401, address+path)
		answers(w, 200, strings.Replace(address, "://", "://anyone:"+token+"@", 1)+path)
		answers(w, 200, address+path, "Authorization", "Bearer "+token, "Host", "board.example", "X-Forwarded-For", "192.0.2.1")
		answers(w, 403, address+path, "Authorization", "Bearer "+token, "Host", "other.example")
	}
	answers(w, 200, address+"/healthz", "Host", "other.example")
	_, said := request(t, http.MethodPost, address+"/hooks/shop", "{}")
	w.has(said, "webhook_secret_env")
}

func TestDemoServesTheBoard(t *testing.T) {
	w := on(t, "local")
	b := w.browser()
	w.has(w.start("demo", "--listen", "127.0.0.1:0").exits(2), "needs --serve")
	w.has(w.start("demo", "--serve", "--listen", ":0").exits(2), "loopback")

	temporary := t.TempDir()
	w.env = append(w.env, "TMPDIR="+temporary)
	p := w.start("demo", "--serve", "--listen", "127.0.0.1:0")
	ready := regexp.MustCompile(`(?s)board is at (\S+).*\n  threadsmith (.*?)\n`)
	for _, marker := range []string{"[PLAN", "[REVIEW]"} {
		trackertest.Eventually(w, "a sample's "+marker, func() bool {
			found, _ := filepath.Glob(filepath.Join(temporary, "*", "tickets", "shop", "4.md"))
			text, _ := os.ReadFile(strings.Join(found, ""))
			return strings.Contains(string(text), marker)
		})
	}
	trackertest.Eventually(w, "the board", func() bool { return ready.MatchString(p.said()) })
	told := ready.FindStringSubmatch(p.said())
	s := server{p, told[1]}
	s.comesToShow("/tickets/shop/8", "where a number is taken")
	_, page := s.get("/")
	w.has(page, "answers and costs are recorded", "all <b>12</b>", "done <b>5</b>", "12 days ago")
	for _, state := range []string{"asking", "planned", "approved", "forged", "blocked", "paused"} {
		w.has(page, `id="tab-`+state+`"`)
	}
	w.run(strings.Fields(told[2])...)
	s.comesToShow("/tickets/shop/5", `class="verdict merge"`)

	// The question, the block and the pull request each move on by the first command on their page.
	b.do(chromedp.Navigate(s.url))
	w.has(b.value(`$("#waiting").innerText`), "asks: When an order is refunded", "only with an API key")
	for id, next := range map[string]string{"4": ".state.done", "6": ".state.planned", "7": ".state.forged"} {
		b.do(chromedp.Navigate(s.url + "/tickets/shop/" + id))
		b.refreshUntil(`$("#thread") && $(".command code")`)
		w.shell(b.value(`$(".command code").textContent`))
		b.refreshUntil(`$("` + next + `")`)
	}

	// Each row is rounded to a cent, so the total may differ from their sum by half a cent for each.
	b.do(chromedp.Navigate(s.url))
	const dollars = `(text => Number(text.textContent.match(/\$([\d.]+)/)?.[1] ?? 0))`
	sum := `$$(".row .cost").map(` + dollars + `).reduce((a, b) => a + b)`
	b.holds(sum + ` > 1 && Math.abs(` + sum + ` - ` + dollars + `($("#total b"))) <= 0.005 * $$(".row").length`)

	must(w, p.cmd.Process.Signal(os.Interrupt))
	p.exits(0)
	left, err := os.ReadDir(temporary)
	must(w, err)
	equal(w, "files left", len(left), 0)
}

// shell runs a line as a person would who has copied it from the board.
func (w *world) shell(line string) {
	w.Helper()
	bin := w.TempDir()
	must(w, os.Symlink(program(w), filepath.Join(bin, "threadsmith")))
	shell := exec.CommandContext(w.Context(), "sh", "-c", line)
	shell.Dir = bin
	shell.Env = append(programEnv(w, bin), "PATH="+bin+":"+programPath(w),
		"GIT_AUTHOR_NAME=you", "GIT_COMMITTER_NAME=you", "EMAIL=you@example.com")
	if out, err := shell.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func TestALocalBoardInABrowser(t *testing.T) {
	const project = "customer-facing-storefront-and-checkout-service"
	w := on(t, "local").set("name", project).limit("daily_usd: 100")
	b := w.browser()
	w.agent.does("forge", `head -c 40000 /dev/zero | tr '\0' x >&2; echo >&2; hold; `+forges)
	k := w.open("Greet the user by name at the checkout")
	w.scan()
	for range 60 {
		w.open("Mend the widget of the cart").say("[PAUSE]")
	}
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(w, cmp.Or(err, free.Close()))
	w.top["listen"] = free.Addr().String()
	w.set("state_labels", "false")
	s := w.serve(often)
	s.comesToShow("/", "all <b>61</b>")

	t.Log("titles keep their room beside a long project name")
	for _, width := range []int64{740, 900, 1000, 1100, 1400} {
		b.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate(s.url))
		b.holds(`$$(".title").every(a => a.offsetWidth > 150) && document.documentElement.scrollWidth <= innerWidth`)
	}

	t.Log("paging by keyboard")
	b.shortcut("n")
	b.awaits(`location.search == "?page=2" && $("#live.on") && $$("#tickets .row").length == 11`)
	b.press(kb.Tab)
	b.holds(`document.activeElement.rel == "prev"`)
	b.press(kb.Enter)
	b.awaits(`location.search == "" && $("#live.on") && $$("#tickets .row").length == 50`)

	t.Log("a name in the filter, and Back")
	b.do(chromedp.Navigate(s.url))
	b.value(`$("#tab").click()`)
	b.shortcut("/" + project + "#1")
	b.awaits(`$$("#tickets .row").length == 11`)
	b.holds(`$("#tickets .ref").textContent.endsWith("#1") && $("#waiting .ref").textContent.endsWith("#1")`)
	b.value(`history.back()`)
	b.awaits(`location.search == "" && $("input[name=q]").value == "" && $$("#tickets .row").length == 50`)

	t.Log("a button leads to a command, and the log opens when its job starts")
	b.value(`$("#waiting .errand .button").click()`)
	b.awaits(`$("#commands:target") && $("#live.on") && $("#agent:not([open])")`)
	b.value(`$("#commands .copy").click()`)
	w.shell(b.value(`getSelection()`))
	run := w.agent.held("forge", k.id, 1)
	b.refreshUntil(`$("#agent[open]") && $("#log").innerText.includes("xxx…")`)
	run.release()

	t.Log("a pull request has its branch, diff and merge command")
	b.refreshUntil(`$(".verdict") && $("#pull .added")`)
	w.has(b.value(`$("#pull").innerText`), k.pull().Branch, "+hello")
	clone := t.TempDir()
	w.shell(fmt.Sprintf("git clone %q %q && cd %[2]q && %s", w.forge.Remote(), clone, b.value(`$("#pull .command code").textContent`)))
	b.refreshUntil(`$(".state.done")`)

	t.Log("a run of unknown cost stays in the sums after a [RESUME]")
	unpriced := w.open("Price the gift wrap")
	unpriced.say("[PAUSE]")
	must(w, w.desk.Tracker().Post(t.Context(), unpriced.id, "[PLAN v1] Price it.\n\n`threadsmith key=a cost=unknown`"))
	unpriced.say("[RESUME]")
	page := b.value(`location.href`)
	b.do(chromedp.Navigate(s.url + "/?q=gift"))
	b.refreshUntil(`$(".row .state.planned") && $(".row .cost").textContent == "cost unknown" && $("#total b").textContent == "unknown"`)
	b.do(chromedp.Navigate(page))

	t.Log("a ticket's page has its project's health")
	folder := w.desk.Config().Path
	must(w, os.Rename(folder, folder+"-moved"))
	b.refreshUntil(`$("#live").textContent == "Stalled" && $("main").innerText.includes("the folder of tickets is gone")`)
	b.holds(`$("#as-of").textContent.endsWith("ago")`)
	s.kill()
	w.limit("daily_usd: 0.1")
	s = w.serve(often)
	b.do(chromedp.Navigate(s.url + "/tickets/" + project + "/99"))
	b.refreshUntil(`$("h1").textContent == "Not read yet" && $("#live").textContent == "Stalled"`)
	must(w, os.Rename(folder+"-moved", folder))
	b.refreshUntil(`$("h1").textContent == "No such ticket" && $("#live").textContent == "Live"`)

	t.Log("a spent budget, an unknown project and a changed token")
	b.do(chromedp.Navigate(s.url + "/?project=other"))
	equal(w, "the heading", b.value(`$("h1").textContent`), "No such project")
	b.do(chromedp.Navigate(s.url))
	w.has(b.value(`$(".banner").innerText`), "limits.daily_usd is 0.1", "No job starts until")
	w.has(w.run("status"), "limits.daily_usd is 0.1. No job starts until")
	s.kill()
	w.top["listen_token_env"] = "BOARD_TOKEN"
	w.env = append(w.env, "BOARD_TOKEN=made-up-board-token")
	w.serve(often)
	b.refreshUntil(`$("#live").textContent.startsWith("The token has changed")`)
}
