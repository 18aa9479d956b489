package httpapi

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"threadsmith/tracker"
)

func TestAllFollowsLinksToTheEnd(t *testing.T) {
	service := newStub(inTurn(
		answer(200, "[1]", `Link: <`+api+`/9>; rel="last", <`+api+`/2?labels=a,b>; rel="next"`),
		answer(200, "[]", `Link: </1>; rel="prev"`, `Link: </3>; title="more"; rel=next`),
		answer(200, "[2,3]", `Link: </2>; rel="prev"`),
	))
	if got, err := All[int](t.Context(), service.client(t, Options{}), api); err != nil || !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestAllGivesNoPartOfAList(t *testing.T) {
	for want, second := range map[string]http.HandlerFunc{
		"other.example.com": answer(200, "[2]", `Link: <https://other.example.com/3>; rel="next"`),
		"circle":            answer(200, "[2]", `Link: </2>; rel="next"`),
		"422 too deep":      answer(422, "too deep"),
		"unexpected reply":  answer(200, "<html>Log in</html>"),
	} {
		service := newStub(inTurn(answer(200, "[1]", `Link: </2>; rel="next"`), second))
		got, err := All[int](t.Context(), service.client(t, Options{}), api)
		if got != nil || !mentions(err, want) || len(service.times) != 2 {
			t.Errorf("read %v, %v; want an error about %q", got, err, want)
		}
	}
}

func TestGraphQLErrors(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		notFound   bool
	}{
		{200, `{"data":{"n":1},"errors":[{"message":"timed out"}]}`, "timed out", false},
		{200, `{"data":{"n":null},"errors":[{"type":"NOT_FOUND","message":"no issue"}]}`, "no issue", true},
		{200, `{"errors":[{"type":"NOT_FOUND","message":"a"},{"type":"FORBIDDEN","message":"b"}]}`, "a; b", false},
		{200, `{"data":null}`, "unexpected reply", false},
		{200, `<html>`, "unexpected reply", false},
		{401, `Bad credentials`, "expired", false},
	} {
		var data struct{ N int }
		err := GraphQL{newStub(answer(c.status, c.body)).client(t, Options{}), api}.Query(t.Context(), "{n}", nil, &data)
		if !mentions(err, c.want) || errors.Is(err, tracker.ErrNotFound) != c.notFound || data.N != 0 {
			t.Errorf("%+v gave %+v, %v", c, data, err)
		}
	}
}

func TestGraphQLRetriesQueriesAndNoMutation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := newStub(inTurn(answer(502, ""), answer(502, ""), answer(200, `{"data":{"n":1}}`)))
		graph := GraphQL{service.client(t, Options{}), api}
		if err := graph.Mutate(t.Context(), "mutation{n}", nil, nil); !HasStatus(err, 502) {
			t.Errorf("the mutation gave %v", err)
		}
		var data struct{ N int }
		if err := graph.Query(t.Context(), "{n}", nil, &data); err != nil || data.N != 1 {
			t.Errorf("the query gave %+v, %v", data, err)
		}
	})
}

func TestCheckSignature(t *testing.T) {
	// The second test case of RFC 4231, and the digest of nothing under no key.
	const (
		body      = "what do ya want for nothing?"
		secret    = "Jefe"
		signature = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
		unkeyed   = "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"
	)
	for _, c := range []struct {
		signature, body, secret string
		good                    bool
	}{
		{signature, body, secret, true},
		{"sha256=" + signature, body, secret, true},
		{signature, body + " ", secret, false},
		{signature, body, "other", false},
		{signature[:32], body, secret, false},
		{signature + "zz", body, secret, false},
		{"", body, secret, false},
		{unkeyed, "", "", false},
	} {
		err := CheckSignature(c.signature, []byte(c.body), c.secret)
		if c.good != (err == nil) || c.good == errors.Is(err, tracker.ErrSignature) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
