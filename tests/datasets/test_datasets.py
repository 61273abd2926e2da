import weald


def test_spam_has_the_published_shape_and_counts():
    X, y = weald.datasets.load_spam()
    assert X.shape == (4601, 57)
    assert y.value_counts().to_dict() == {"nonspam": 2788, "spam": 1813}
    assert X["capitalTotal"].max() == 15841
