package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (c call) query(name string) string { return c.URL.Query().Get(name) }

func (c call) count(name string, otherwise int) int {
	if count, _ := strconv.Atoi(c.query(name)); count > 0 {
		return count
	}
	return otherwise
}

func (c call) pageSize() int { return min(100, c.count("per_page", 30)) }

// linkTo is one entry of a Link header. changes holds pairs of a parameter and its value.
func (c call) linkTo(rel string, changes ...string) string {
	to := *c.URL
	to.Scheme = "http"
	to.Host = c.Host
	if c.TLS != nil {
		to.Scheme = "https"
	}
	query := to.Query()
	for pair := range slices.Chunk(changes, 2) {
		query.Set(pair[0], pair[1])
	}
	to.RawQuery = query.Encode()
	return fmt.Sprintf(`<%s>; rel="%s"`, &to, rel)
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func window[T any](items []T, start, size int) []T {
	return items[min(start, len(items)):min(start+size, len(items))]
}

// byNumber serves a list in numbered pages, as far as GitHub does.
func byNumber[T any](c call, items []T, render func(T) object) reply {
	const reach = 30_000
	size := c.pageSize()
	number := c.count("page", 1)
	if number*size > reach {
		const message = "In order to keep the API fast for everyone, pagination is limited for this resource."
		return refusal(http.StatusUnprocessableEntity, message)
	}
	var links []string
	if number > 1 {
		links = append(links, c.linkTo("prev", "page", strconv.Itoa(number-1)))
	}
	if last := min((len(items)+size-1)/size, reach/size); number < last {
		links = append(links, c.linkTo("next", "page", strconv.Itoa(number+1)), c.linkTo("last", "page", strconv.Itoa(last)))
	}
	return linked(each(window(items, (number-1)*size, size), render), links...)
}

// byCursor serves a list whose far end is reached only through the cursor in Link.
func byCursor[T any](c call, items []T, render func(T) object) reply {
	size := c.pageSize()
	number := c.count("page", 1)
	if c.query("after") == "" && number*size >= 10_000 {
		const message = "Pagination with the page parameter is not supported for large datasets, " +
			"please use cursor based pagination (after/before)"
		return refusal(http.StatusUnprocessableEntity, message)
	}
	start := c.count("after", (number-1)*size)
	page := each(window(items, start, size), render)
	if start+size >= len(items) {
		return linked(page)
	}
	return linked(page, c.linkTo("next", "after", strconv.Itoa(start+size)))
}

func linked(page []object, links ...string) reply {
	r := ok(page)
	if len(links) > 0 {
		r.header = http.Header{"Link": {strings.Join(links, ", ")}}
	}
	return r
}

// under puts a page in an object, beside the length of the whole list.
func (r reply) under(key string, total int, more object) reply {
	r.body = object{key: r.body, "total_count": total}.with(more)
	return r
}

// arranged applies since, sort and direction to items that are in order of creation.
func arranged[T interface{ lastUpdate() time.Time }](c call, items []T, direction string) []T {
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	items = where(items, func(item T) bool { return !item.lastUpdate().Before(since) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(items, func(a, b T) int { return a.lastUpdate().Compare(b.lastUpdate()) })
	}
	if cmp.Or(c.query("direction"), direction) == "desc" {
		slices.Reverse(items)
	}
	return items
}
