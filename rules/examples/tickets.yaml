# Starter rules for a support desk. A rule overrides the model, so keep only those that backtest well.
terms:
  money: ~invoice or ~charge or ~payment or ~subscription or "credit card"
  signing_in: '"log in" or login or "sign in" or password or 2fa or "two factor"'
  failing: cannot or "can't" or unable or ~fail or ~forget or forgot or locked or ~reset

rules:
  - refund* or chargeback* or "money back" -> billing
  - '"feature request" or "would be great if" or "please add" -> feature-request'

  - name: wrong-charge
    when: $money near/5 (twice or double or wrong or unexpected*) or /INV-\d{6}/i
    assign: billing
    examples:
      match: [I was charged twice in March., Where is inv-004217?]
      no_match: [The app crashed twice.]

  - name: charging-a-battery
    when: sentence(~charge and (battery or cable)) and not (refund* or ~invoice)
    veto: billing
    priority: 10
    examples:
      match: [I charged the battery twice.]

  - name: locked-out
    when: $signing_in near/4 $failing
    assign: account-access
    examples:
      match: [I can't log in., I forgot my password.]
      no_match: [The login page looks good.]

  - name: crash
    when: title:crash* or "stack trace" or atleast(2, crash*, ~exception, ~error, ~freeze)
    assign: bug
    examples:
      match:
        - title: Crash on start
          text: It closes at once.
      no_match: [Sorry for my error.]

  - name: cancellation
    when: cancel* before/3 (account or plan or ~subscription)
    assign: cancellation

  - name: legal-or-security
    when: ~lawyer or "legal action" or gdpr or "data breach" or vulnerabilit*
    review: Legal and security matters are always read by a person.
