"""A rule's evidence is put together as it runs, so only running it shows that it is translated."""

import re

import pytest
from examining import examine

from graphcourse.clinic.entries import entry, names
from graphcourse.language import speaking

QUOTED = r"'[^']*'|\"[^\"]*\"|`[^`]*`|它发出了警告：.*"


@pytest.mark.parametrize("name", names(".py"), ids="/".join)
def test_the_evidence_is_chinese_apart_from_what_it_quotes(name, tmp_path):
    with speaking("zh"):
        findings = examine(entry(*name).source("broken"), tmp_path).findings
    assert findings
    for finding in findings:
        assert re.search("[\u4e00-\u9fff]", finding.message), finding.message
        own_words = re.sub(QUOTED, "", finding.message)
        assert not re.search(r"\b[a-z]+ [a-z]+\b", own_words), finding.message
