"""Who a study is about: telling people apart, holding what conflicts, and keeping their identifiers out of text."""
