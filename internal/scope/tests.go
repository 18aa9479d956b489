package scope

import "path"

// usualTests are where the main languages keep their tests, the data of those, and the settings of their test runners.
var usualTests = []string{
	"**/{test,tests,Test,Tests,spec,testdata,test-data,test_data,__tests__,__mocks__,__snapshots__,__fixtures__}/**",
	"**/{e2e,cypress,fixtures,androidTest,integrationTest,testFixtures}/**", "**/*.{Test,Tests,UnitTests}/**", "t/**/*.t",
	"**/*{_test,_tests,-test,.test,_spec,.spec,_unittest,.cy}.*", "**/test[_-]*.*", "**/{test,tests}.*",
	"**/*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,fs,php,swift}", "**/*.{snap,golden,bats,feature}",
	"**/{conftest.py,pytest.ini,tox.ini,noxfile.py,phpunit.xml,phpunit.xml.dist,.rspec,.mocharc.*,karma.conf.*}",
	"**/{jest,vitest,ava,playwright,cypress}.{config,setup}.*",
}

// IsTest reports whether a file is a test or belongs to one, by the usual patterns and some more.
func IsTest(more []string, name string) bool { return Any(usualTests, name) || Any(more, name) }

// Names reports whether one of the entries is that very path, and not a folder or glob that holds it.
func Names(entries []string, name string) bool {
	for _, entry := range entries {
		if path.Join("/", entry) == "/"+name {
			return true
		}
	}
	return false
}
