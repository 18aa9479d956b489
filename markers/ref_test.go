package markers

import "testing"

func TestARefIsRewrittenForAnotherProject(t *testing.T) {
	for inShop, inAPI := range map[string]string{"3": "shop#3", "API#12": "12", "shop#3": "shop#3", "web#PAY-7": "web#PAY-7"} {
		if got := ParseRef(inShop).Moved("shop", "api").String(); got != inAPI {
			t.Errorf("%s became %s, not %s", inShop, got, inAPI)
		}
	}
}

func TestAnUpgradeGivesNoMeaningToATicketOfAnotherProject(t *testing.T) {
	const comment = "[AFTER: api#12] [APPROVE]"
	if then, now := parseFormat1(comment), Parse(comment); len(then.Misses) != 1 || len(now.Misses) != 0 || len(now.Decisions) != 2 {
		t.Errorf("it was read as %+v, and is read as %+v", then, now)
	}
}
