package giteatest

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"threadsmith/tracker/trackertest"
)

// browse logs in to the server's pages, for what the API does not offer.
func (s *server) browse(who trackertest.Person) (*http.Client, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	browser := &http.Client{Jar: jar}
	return browser, submit(browser, s.url+"/user/login", url.Values{"user_name": {string(who)}, "password": {Password}})
}

func submit(browser *http.Client, address string, form url.Values) error {
	target, err := url.Parse(address)
	if err != nil {
		return err
	}
	for _, cookie := range browser.Jar.Cookies(target) {
		if cookie.Name == "_csrf" {
			form.Set(cookie.Name, cookie.Value)
		}
	}
	resp, err := browser.PostForm(address, form)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("POST %s: %s", target.Path, resp.Status)
	}
	return nil
}

func (p *Project) submit(who trackertest.Person, path string, form url.Values) {
	p.t.Helper()
	browser, err := p.server.accounts[who].browser()
	p.must(err)
	p.must(submit(browser, p.Page()+path, form))
}
