package e2e

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"threadsmith/internal/testneed"
	"threadsmith/tracker/trackertest"
)

// browser is one tab of a real Chromium.
type browser struct {
	*world
	ctx context.Context
	// console holds the page's errors, breaches of its policy included.
	console output
}

func (w *world) browser() *browser {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testneed.Program(w, "chromium")),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 600),
		chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	w.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	w.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	w.Cleanup(stop)
	b := &browser{world: w, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			_, _ = b.console.Write([]byte(message.Text + "\n"))
		}
	}()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b, chromedp.Do(b.ctx, steps...))
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// shortcut presses keys as a keyboard does, so that a page can keep them from being typed.
func (b *browser) shortcut(keys string) {
	for _, key := range keys {
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)}
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
		must(b, err)
	}
}

// value evaluates JavaScript, in which $ and $$ find elements.
func (b *browser) value(expression string) string {
	b.Helper()
	value, err := b.evaluate(expression)
	must(b, err)
	return value
}

func (b *browser) evaluate(expression string) (string, error) {
	script := "(($, $$) => String((" + expression + ")))(q => document.querySelector(q), q => [...document.querySelectorAll(q)])"
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
}

func (b *browser) holds(condition string) {
	b.Helper()
	equal(b.world, condition, b.value("!!("+condition+")"), "true")
}

// awaits passes over errors, since a page may be loading.
func (b *browser) awaits(condition string) {
	b.Helper()
	trackertest.Eventually(b, condition, func() bool {
		value, _ := b.evaluate("!!(" + condition + ")")
		return value == "true"
	})
}

// refreshUntil tells the page that it has come into view until the condition holds. That makes it look for news at once.
func (b *browser) refreshUntil(condition string) {
	b.Helper()
	b.awaits("(" + condition + ") || !document.dispatchEvent(new Event('visibilitychange'))")
}

func (b *browser) prefers(scheme string) {
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media)
	must(b, err)
}

func (b *browser) dropScripts(drop bool) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: drop})
	must(b, err)
}
