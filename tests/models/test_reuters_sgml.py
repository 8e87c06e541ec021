from benchmarks.reuters_sgml import convert


def test_the_original_sgml_gives_the_published_splits(corpora):
    parts = convert(corpora / "reuters/reuters21578.tar.gz")
    assert [len(stories) for stories in parts.values()] == [9603, 3299, 7770, 3019]
    assert len({label for story in parts["reuters90/train"] for label in story["labels"]}) == 90
