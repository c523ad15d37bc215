//! No template takes more than its budget.

use super::*;

#[test]
fn what_cannot_be_bounded_is_refused_with_its_line() {
    let chains = ["not ", "- ", "(", "[", "1 if 1 else "]
        .map(|link| format!("{{{{ {}1 }}}}", link.repeat(1200)));
    let long_path = format!("{{{{ a{} }}}}", ".a".repeat(5000));
    let elifs = format!("{{% if a %}}{}{{% endif %}}", "{%elif a%}".repeat(1500));
    let blocks = "{%if a%}".repeat(1500);
    let others = [
        "{% if %}",
        "{% macro a() %}{% endmacro %}",
        "{{ lipsum(9) }}",
        &format!("{{% set {}a = 1 %}}", "a,".repeat(4000)),
        "{{ a.__class__() }}",
        "{{ a | map(a) }}",
        "{{ a | round(digits=2) }}",
        &"{% set a %}".repeat(1400),
        "{{ a | replace('a') }}",
        "{% include 'x' %}",
        "{% for a in b recursive %}{% endfor %}",
        r"{{ '\ud800' }}",
        &long_path,
        &elifs,
        &blocks,
    ];
    for body in others.into_iter().chain(chains.iter().map(String::as_str)) {
        let problem = compile(&format!("first\n{body}"), TEXT).err().unwrap();
        assert!(
            problem.detail.starts_with("Line 2: "),
            "{body:.40}: {problem}"
        );
    }
}

#[test]
fn the_deepest_template_allowed_fits_the_stack() {
    let expression = format!(
        "{}{}1{}",
        "not ".repeat(53),
        "dict(a=".repeat(7) + &"[".repeat(5),
        "]".repeat(5) + &")".repeat(7)
    );
    let body = format!(
        "{}{{{{ {expression} }}}}{}",
        "{% if 1 %}".repeat(40),
        "{% endif %}".repeat(40)
    );
    assert_eq!(render(&body, TEXT, "{}").as_deref(), Ok("false"));
}

#[test]
fn a_render_ends_at_its_limits_and_says_which() {
    let data = json!({ "list": vec![0; 2000], "text": "\"".repeat(400_000), "n": 1 }).to_string();
    let twice = |inside: &str| {
        format!(
            "{{% for a in data.list %}}{{% for b in data.list %}}{inside}{{% endfor %}}{{% endfor %}}"
        )
    };
    for (body, error) in [
        (twice(""), RenderError::TooManySteps),
        (twice(&"x".repeat(1000)), RenderError::TooLong),
        (
            twice("{% if data.text | upper %}{% endif %}"),
            RenderError::TooManySteps,
        ),
        (
            format!("{{{{ data.text{} }}}}", "|tojson".repeat(40)),
            RenderError::TooManySteps,
        ),
        (
            "\n{% for a in data.n %}{% endfor %}".into(),
            RenderError::expected("a list or an object", &1.into()).on_line(2),
        ),
    ] {
        assert_eq!(render(&body, TEXT, &data), Err(error), "{body:.80}");
    }
}

#[test]
fn whatever_can_double_or_spin_ends_at_the_budget() {
    let again = |start: &str, step: &str| {
        format!(
            "{{% set n = namespace(a={start}, b={start}) %}}{{% for i in range(40) %}}{step}{{% endfor %}}"
        )
    };
    let doubling = [
        "n.a ~ n.a",
        "n.a + n.a",
        "n.a * 2",
        "n.a | replace('a', 'aa')",
        "[n.a, n.a] | join",
        "'%s%s' % (n.a, n.a)",
        "'{0}{0}'.format(n.a)",
        "n.a | tojson",
        "n.a | replace('', n.a)",
    ];
    let doubling = doubling.map(|step| again("'a'", &format!("{{% set n.a = {step} %}}")));
    let others = [
        again("[1]", "{% set n.a = n.a + n.a %}"),
        again("[1]", "{% do n.a.extend(n.a) %}"),
        again("[1]", "{% set n.a = [n.a] %}"),
        again(
            "[1]",
            "{% if i < 30 %}{% set n.a, n.b = [n.a, n.a], [n.b, n.b] %}{% else %}{{ n.a == n.b }}{% endif %}",
        ),
        again(
            "[1]",
            "{% if i < 30 %}{% set n.a = [n.a, n.a] %}{% else %}{{ n.a }}{% endif %}",
        ),
        "{{ range(10 ** 18) }}{{ 1 }}".into(),
        "{{ [] * 10 ** 18 }}".into(),
        "{{ 'a' * 10 ** 18 }}".into(),
        "{{ '%999999999999d' % 1 }}".into(),
        "{{ 'a' | indent(10 ** 18) }}".into(),
        "{{ [[1]] | tojson(10 ** 18) }}".into(),
        "{{ ('a' * 500000).strip('b' * 500000 ~ 'a') }}".into(),
        "{{ 0 | datetimeformat('%255Y' * 100000) }}".into(),
    ];
    for body in doubling.iter().chain(&others) {
        assert_eq!(
            render(body, TEXT, "{}"),
            Err(RenderError::TooManySteps),
            "{body}"
        );
    }
}

#[test]
fn escaping_is_paid_for_before_it_multiplies_a_text() {
    let data = json!({ "list": vec![0; 1000] }).to_string();
    let body = |separator: &str| {
        format!(
            "{{% if data.list | join('{}') | tojson %}}{{% endif %}}",
            separator.repeat(1400)
        )
    };
    assert_eq!(render(&body("x"), TEXT, &data).as_deref(), Ok(""));
    assert_eq!(
        render(&body("\u{1}"), TEXT, &data),
        Err(RenderError::TooManySteps)
    );
}

#[test]
fn the_largest_event_can_be_passed_on_whole() {
    let data = json!({ "text": "x".repeat(1_000_000) }).to_string();
    assert_eq!(render("{{ data | tojson }}", JSON, &data), Ok(data));
}
