# Starter rules for the sample business news. Copy this file and make it your own.
#
# A rule says what to look for in a document and what to do when it is found:
#   assign   give the document a label
#   veto     keep a label off the document
#   review   send the document to a person
#
# Capital letters make no difference, and words match whole: "corn" does not find "corner".
# Indent with spaces, as below. Anything after a # is a comment, like these lines.

# Name a list of words once here, then use it in any rule by putting $ before the name.
terms:
  cereals: wheat or barley or maize or corn or sorghum or oats
  # Quotes keep the words of a phrase together.
  edible_oils: ("palm oil" or "olive oil" or "sunflower oil")

rules:
  # The short form fits on one line: what to look for, an arrow, the label.
  - wheat or barley -> grain

  # A * stands for any ending, so this finds "tariff" and "tariffs".
  - tariff* or "anti-dumping" -> trade

  # The long form gives the rule a name. "and" needs both sides, "or" needs either,
  # and brackets say what belongs together.
  - name: oil-by-the-barrel
    when: (crude or oil) and barrel* and not $edible_oils
    assign: crude

  # Rules look in the title and the text. With title: they look in the title alone,
  # where a word is seldom just a passing mention.
  - name: deal-in-the-headline
    when: title:(merger or merge or takeover or buyout)
    assign: mergers

  # near/3 allows at most three words in between, in either order. This finds
  # "quarterly net profit" and "profit for the quarter".
  - name: company-results
    when: (quarter* or annual or "half-year") near/3 (profit or earnings or loss)
    assign: earnings

  # count() asks how often something appears. One ship may be a figure of speech;
  # three mentions are a story about shipping. A long condition can run over
  # several lines if it starts with >.
  - name: mostly-about-ships
    when: >
      count(ship or ships or shipping or vessel* or tanker* or port or ports) >= 3
    assign: ship

  # A veto keeps a label off. When rules disagree, the higher priority wins; a rule
  # without one has priority 0. The examples are tried each time you publish, so
  # an edit that breaks the rule is caught before it goes live.
  - name: against-the-grain
    when: >
      "against the grain" and not $cereals
    veto: grain
    priority: 10
    examples:
      match:
        - The bank went against the grain and raised its rates.
      no_match:
        - Wheat rose, against the grain of the wider market.

  # A review rule sends the document to a person, however sure the model is, and
  # gives the reason. The ~ finds other forms of a word, such as "lawsuits".
  - name: legal-check
    when: ~lawsuit
    review: This mentions a lawsuit, so a person must check it.
