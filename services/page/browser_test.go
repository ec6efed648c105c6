package page

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"heaviside/test/testenv"
)

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
	log *browserLog
}

// browserLog collects the problems of a tab: console errors, and requests to other origins.
type browserLog struct {
	sync.Mutex
	problems []string
	requests int
	// expected matches the failed requests that the test is causing, as "TEXT URL".
	expected *regexp.Regexp
}

func openBrowser(t *testing.T, origin string) browser {
	t.Helper()
	// chromedp turns the sandbox off for root, who cannot have it, and for nobody else.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Chromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("lang", "en-US"),
		chromedp.WSURLReadTimeout(2*time.Minute)) // a busy machine can take more than the usual 20 seconds to start it
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := browser{t, ctx, &browserLog{}}
	b.must(chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			b.log.request(origin, sent.Request.URL)
		}
	}))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err == nil {
				b.log.message(m)
			}
		}
	}()
	b.resize(1280, 900)
	b.setLocale("en-US")
	b.setColourScheme("light")
	b.do(chromedp.Navigate(origin))
	return b
}

func (l *browserLog) request(origin, url string) {
	l.Lock()
	defer l.Unlock()
	l.requests++
	if !strings.HasPrefix(url, origin+"/") && !strings.HasPrefix(url, "data:") { // the browser's own icon in a date field is a data URL
		l.problems = append(l.problems, "a request to "+url)
	}
}

// harmless404 matches the failures that ordinary races can cause at any time. A new rate reaches the page a moment
// before the history service has it, and a deleted rate leaves the reader a moment before it leaves the page.
var harmless404 = regexp.MustCompile(`status of 404 .*/(history|convert)\?`)

func (l *browserLog) message(m chromedp.ConsoleMessage) {
	l.Lock()
	defer l.Unlock()
	text := m.Text + " " + m.URL
	expected := l.expected != nil && l.expected.MatchString(text)
	allowed := expected || harmless404.MatchString(text)
	if m.Source == "network" && allowed {
		return
	}
	if m.Type == "error" || m.Type == "warning" || m.IsException() {
		l.problems = append(l.problems, "in the console: "+text)
	}
}

// step runs a subtest, in which only the requests that match the pattern expectedFailures may fail.
// If the subtest fails, step ends the whole test, since each step builds on the one before.
func (b browser) step(name, expectedFailures string, run func(browser)) {
	b.t.Helper()
	b.log.Lock()
	b.log.expected = nil
	if expectedFailures != "" {
		b.log.expected = regexp.MustCompile(expectedFailures)
	}
	b.log.Unlock()
	passed := b.t.Run(name, func(t *testing.T) {
		run(browser{t, b.ctx, b.log})
		b.log.Lock()
		defer b.log.Unlock()
		if b.log.problems != nil || b.log.requests == 0 {
			t.Errorf("after %d requests: %q", b.log.requests, b.log.problems)
		}
	})
	if !passed {
		b.t.FailNow()
	}
}

func (b browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, actions...))
}

// waitForValue waits until a JavaScript expression, as text, matches a pattern.
func (b browser) waitForValue(expression, pattern string) {
	b.t.Helper()
	want := regexp.MustCompile(pattern)
	testenv.Eventually(b.t, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && !want.MatchString(got) {
			err = fmt.Errorf("%s is %.500q, which does not match %s", expression, got, pattern)
		}
		return err
	})
}

func (b browser) waitUntil(expression string) {
	b.t.Helper()
	b.waitForValue(expression, "^true$")
}

// waitForText waits until the visible elements that a selector finds have text that
// matches a pattern. Their texts are joined by "|".
func (b browser) waitForText(selector, pattern string) {
	b.t.Helper()
	const visibleText = `[...document.querySelectorAll(%q)]
		.filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.textContent.trim()).join("|")`
	b.waitForValue(fmt.Sprintf(visibleText, selector), pattern)
}

func (b browser) waitForFocus(selector string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf("document.querySelector(%q).checkVisibility()", selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) hover(selector string) {
	b.t.Helper()
	box, err := chromedp.Run(b.ctx, chromedp.Dimensions(chromedp.CSS(selector)))
	b.must(err)
	left, top := box.Content[0], box.Content[1]
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, left+float64(box.Width)/2, top+float64(box.Height)/2))
}

// run evaluates JavaScript once, for its effect.
func (b browser) run(script string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("{"+script+"}; true"))
	b.must(err)
}

// holdNextWrite makes the page's next write wait, as on a slow network. The function that it returns waits until
// the page has made that write, runs meanwhile, and then lets the write go.
func (b browser) holdNextWrite() (release func(meanwhile func())) {
	b.t.Helper()
	b.run(`const send = fetch;
		window.releaseWrite = null;
		window.fetch = async (path, request) => {
			if (request.method) {
				window.fetch = send;
				await new Promise(resolve => window.releaseWrite = resolve);
			}
			return send(path, request);
		}`)
	return func(meanwhile func()) {
		b.t.Helper()
		b.waitUntil("releaseWrite !== null")
		meanwhile()
		b.run("releaseWrite()")
	}
}

// loseNextReply lets the page's next write reach the service, and then fails it as a network error would.
func (b browser) loseNextReply() {
	b.t.Helper()
	b.run(`const send = fetch;
		window.fetch = async (path, request) => {
			if (!request.method) return send(path, request);
			window.fetch = send;
			await send(path, request);
			throw new TypeError("the reply was lost");
		}`)
}

// drag moves a finger across the middle of an element, between two fractions of its width.
func (b browser) drag(selector string, from, to float64) {
	b.t.Helper()
	b.run(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"})`, selector))
	box, err := chromedp.Run(b.ctx, chromedp.Dimensions(chromedp.CSS(selector)))
	b.must(err)
	touch := func(kind input.DispatchTouchEventType, fractions ...float64) {
		points := []*input.TouchPoint{}
		for _, fraction := range fractions {
			points = append(points, &input.TouchPoint{X: box.Content[0] + fraction*float64(box.Width), Y: box.Content[1] + float64(box.Height)/2})
		}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
		b.must(err)
	}
	touch("touchStart", from)
	touch("touchMove", (from+to)/2)
	touch("touchMove", to)
	touch("touchEnd")
}

// reload reloads the page once its URL matches a pattern, since the page takes a moment to put a choice there.
func (b browser) reload(urlPattern string) {
	b.t.Helper()
	b.waitForValue("location.href", urlPattern)
	b.do(chromedp.Reload())
}

// setLocale takes full effect at the next reload.
func (b browser) setLocale(locale string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: locale})
	b.must(err)
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until an element has the focus. The number of stops in a date field depends on the browser.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 20 {
		b.press(kb.Tab)
		reached, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector)))
		b.must(err)
		if reached {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %s", selector)
}

// retype replaces a field's text by typing.
func (b browser) retype(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.waitUntil("(document.activeElement.select(), true)")
	b.press(kb.Backspace + text)
}

func (b browser) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

func (b browser) setColourScheme(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.must(err)
}

// screenshot saves a screenshot in the folder $HEAVISIDE_TEST_SCREENSHOTS, if that is set.
func (b browser) screenshot(name string) {
	b.t.Helper()
	if folder := os.Getenv("HEAVISIDE_TEST_SCREENSHOTS"); folder != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(folder, name+".png"), image, 0o644))
	}
}
