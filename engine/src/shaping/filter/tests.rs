use hookpost_model::json::RawJson;
use hookpost_testkit::seeded;
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use super::*;

fn raw(text: &str) -> RawJson {
    RawJson::parse("json", text).unwrap()
}

fn judge(filter: &str, data: &str) -> Judged {
    let event = ParsedEvent::for_filters("order.paid", None, raw(data));
    Filter::parse(&raw(filter))
        .unwrap()
        .matches(&event, &mut Budget::of(FILTER_STEPS))
}

/// The rules as the manual tells them, on plain values and with no thought of cost.
mod reference {
    use super::*;

    const OF_THE_WHOLE: [&str; 6] = ["$neq", "$nin", "$not", "$and", "$or", "$exist"];

    pub fn matches(filter: &Value, value: Option<&Value>) -> bool {
        let Some(filter) = filter.as_object() else {
            return matches(&json!({ "$eq": filter }), value);
        };
        let mut of_an_element = Map::new();
        filter.iter().all(|(key, operand)| {
            if OF_THE_WHOLE.contains(&key.as_str()) {
                return whole(key, operand, value);
            }
            of_an_element.insert(key.clone(), operand.clone());
            true
        }) && some_element(&of_an_element, value)
    }

    fn whole(operator: &str, operand: &Value, value: Option<&Value>) -> bool {
        let mut each = operand.as_array().into_iter().flatten();
        match operator {
            "$neq" => !matches(&json!({ "$eq": operand }), value),
            "$nin" => !matches(&json!({ "$in": operand }), value),
            "$not" => !matches(operand, value),
            "$and" => each.all(|filter| matches(filter, value)),
            "$or" => each.any(|filter| matches(filter, value)),
            _ => *operand == value.is_some(),
        }
    }

    fn some_element(tests: &Map<String, Value>, value: Option<&Value>) -> bool {
        match value {
            Some(Value::Array(elements)) if elements.is_empty() => some_element(tests, None),
            Some(Value::Array(elements)) if !tests.is_empty() => elements
                .iter()
                .any(|element| some_element(tests, Some(element))),
            _ => tests
                .iter()
                .all(|(key, operand)| passes(key, operand, value)),
        }
    }

    fn passes(key: &str, operand: &Value, value: Option<&Value>) -> bool {
        let text = value.and_then(Value::as_str);
        let order = match operand {
            Value::Number(wanted) => value
                .and_then(|value| value.as_f64().or_else(|| text?.parse().ok()))
                .and_then(|own: f64| own.partial_cmp(&wanted.as_f64()?)),
            Value::String(wanted) => text.map(|own| own.cmp(wanted)),
            _ => (value == Some(operand)).then_some(Ordering::Equal),
        };
        match key {
            "$eq" => order.is_some_and(Ordering::is_eq),
            "$gt" => order.is_some_and(Ordering::is_gt),
            "$gte" => order.is_some_and(Ordering::is_ge),
            "$lt" => order.is_some_and(Ordering::is_lt),
            "$lte" => order.is_some_and(Ordering::is_le),
            "$in" => operand
                .as_array()
                .unwrap()
                .iter()
                .any(|one| passes("$eq", one, value)),
            "$startsWith" => text.is_some_and(|text| text.starts_with(operand.as_str().unwrap())),
            "$endsWith" => text.is_some_and(|text| text.ends_with(operand.as_str().unwrap())),
            field => matches(operand, value.and_then(|value| value.get(field))),
        }
    }
}

fn ordered_scalars() -> impl Strategy<Value = Value> {
    prop_oneof![
        (-2..4).prop_map(|halves| json!(f64::from(halves) / 2.0)),
        "[1é\"\n]{0,2}".prop_map(Value::from)
    ]
}

fn scalars() -> impl Strategy<Value = Value> {
    prop_oneof![4 => ordered_scalars(), 1 => Just(Value::Null), 1 => prop::bool::ANY.prop_map(Value::from)]
}

fn data() -> impl Strategy<Value = Value> {
    scalars().prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn filters() -> impl Strategy<Value = Value> {
    scalars().prop_recursive(3, 16, 3, |inner| {
        let entry = prop_oneof![
            ("[ab]|\\$not", inner.clone()),
            (
                "\\$(and|or)",
                prop::collection::vec(inner, 0..3).prop_map(Value::from)
            ),
            ("\\$n?eq", scalars()),
            ("\\$[gl]te?", ordered_scalars()),
            (
                "\\$n?in",
                prop::collection::vec(scalars(), 0..3).prop_map(Value::from)
            ),
            ("\\$(starts|ends)With", "[1é]".prop_map(Value::from)),
            ("\\$exist", prop::bool::ANY.prop_map(Value::from)),
        ];
        prop::collection::vec(entry, 0..3).prop_map(Value::from_iter)
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn it_agrees_with_a_plain_reference(filter in filters(), data in data()) {
        let judged = judge(&json!({ "data": filter }).to_string(), &format!("{data:#}"));
        prop_assert_eq!(judged, Ok(reference::matches(&filter, Some(&data))));
    }

    #[test]
    fn a_dotted_name_means_what_the_nested_objects_do(filter in filters(), data in data()) {
        let data = json!({ "a": data }).to_string();
        let nested = judge(&json!({ "data": { "a": { "b": { "a": filter } } } }).to_string(), &data);
        prop_assert_eq!(judge(&json!({ "data.a.b.a": filter }).to_string(), &data), nested);
    }

    #[test]
    fn any_operand_is_taken_or_refused(
        key in r"\$(eq|neq|gt|in|nin|exist|startsWith|and|or|not|x)|\\ud800|",
        operand in data(),
        data in data(),
    ) {
        let text = format!(r#"{{"data": {{"{key}": {operand}}}}}"#);
        match Filter::parse(&raw(&text)) {
            Ok(_) => prop_assert!(judge(&text, &data.to_string()).is_ok()),
            Err(problem) => prop_assert_eq!(problem.field.as_deref(), Some("filter")),
        }
    }
}

#[test]
fn values_count_by_what_they_mean_not_by_their_spelling() {
    let data = r#"{ "n" : 1.10, "\u006be\/y": "M\u00fcller", "odd": "\ud800", "two": 1, "two": 2, "list": [1, {"a": "\\"}] }"#;
    for wanted in [
        r#"{"n": 11e-1}"#,
        r#"{"ke/y": "Müller"}"#,
        r#"{"odd": {"$exist": true}}"#,
        r#"{"two": 2}"#,
        r#"{"list": [1.0, {"a": "\\"}]}"#,
        r#"{"list": {"$neq": [1]}}"#,
    ] {
        assert_eq!(
            judge(&format!(r#"{{"data": {wanted}}}"#), data),
            Ok(true),
            "{wanted}"
        );
    }
    assert_eq!(
        judge(
            r#"{"type": {"$startsWith": "order."}, "subject": {"$exist": false}}"#,
            "{}"
        ),
        Ok(true)
    );
}

#[test]
fn filters_mean_what_people_write() {
    let data = r#"{"labels": [], "a.b": 1, "a": {"b": 2, "c.d": 3}, "lines": [{"sku": "A"}, {"sku": "B"}]}"#;
    for (filter, expected) in [
        (r#"{"data": {"labels": {"name": {"$neq": "wip"}}}}"#, true),
        (
            r#"{"data": {"labels.name": {"$exist": false}, "labels": {"$exist": true, "$eq": []}}}"#,
            true,
        ),
        (r#"{"data": {"labels.name": "wip"}}"#, false),
        (
            r#"{"data": {"a.b": 1, "a.c.d": 3, "lines.sku": "B", "lines.0.sku": "A"}}"#,
            true,
        ),
        (r#"{"data": {"a.b": 2}}"#, false),
        (r#"{"data": {"lines.1.sku": "A"}}"#, false),
        (r#"{"data": {"$not": {"lines.sku": "A"}}}"#, false),
        (r#"{"type": "Order.*"}"#, true),
        (
            r#"{"type": {"$in": ["user.*", " ORDER.PAID"], "$neq": "order.paid.*"}}"#,
            true,
        ),
        (r#"{"type": {"$not": {"$eq": "*"}}}"#, false),
        (r#"{"type": {"$nin": ["order.*"]}}"#, false),
    ] {
        assert!(Filter::checked(&raw(filter)).is_ok(), "{filter}");
        assert_eq!(judge(filter, data), Ok(expected), "{filter}");
    }
}

#[test]
fn a_stored_list_moves_under_eq_and_all_else_stays_as_typed() {
    let stored = r#"{"$or": [{"data": {"a": [1.10], "b": {"$in": [[2]], "$not": [3]}}}]}"#;
    let respelled =
        r#"{"$or": [{"data": {"a": {"$eq": [1.10]}, "b": {"$in": [[2]], "$not": {"$eq": [3]}}}}]}"#;
    assert_eq!(
        with_lists_under_eq(&raw(stored)).as_deref(),
        Some(respelled)
    );
    assert_eq!(with_lists_under_eq(&raw(respelled)), None);
}

#[test]
fn a_refusal_names_the_fault_and_what_is_allowed() {
    let deep = format!("{}1{}", r#"{"data":"#.repeat(11), "}".repeat(11));
    let long = json!({ "subject": "x".repeat(4096) }).to_string();
    for (filter, words) in [
        (r#"{"data": {"n": {"$above": 1}}}"#, ["$above", "$gte"]),
        (r#"{"$or": [{"amount": 1}]}"#, ["amount", "data"]),
        (r#"{"data": {"$in": 1}}"#, ["$in", "list"]),
        ("[]", ["object", "such as"]),
        (r#"{"data": {"state": ["paid"]}}"#, ["$in", "$eq"]),
        (
            r#"{"type": {"$nin": ["a", "order*"]}}"#,
            ["order*", "user.*"],
        ),
        (
            r#"{"data": {"lines": [{"sku": "A"}]}}"#,
            ["without the list", "$in"],
        ),
        (r#"{"type": {"in": ["a"]}}"#, ["no fields", "$in"]),
        (r#"{"type": null}"#, ["strings", "quotes"]),
        (
            r#"{"subject": {"$in": ["a", null]}}"#,
            ["strings", "$exist"],
        ),
        (
            r#"{"data": {"a": {"$in": [ ]}}}"#,
            ["Nothing matches", "$in"],
        ),
        (r#"{"$or": []}"#, ["Nothing matches", "$or"]),
        (&deep, ["10", "levels"]),
        (&long, ["4", "KiB"]),
    ] {
        let detail = Filter::checked(&raw(filter)).err().unwrap().detail;
        assert!(words.iter().all(|word| detail.contains(word)), "{detail}");
    }
}

#[test]
fn work_that_grows_with_both_the_event_and_the_filter_ends_at_the_budget() {
    let filter = json!({ "data": { "list": { "$in": vec![1; 1500] } } });
    let data = json!({ "list": vec![0; 5000] });
    assert_eq!(
        judge(&filter.to_string(), &data.to_string()),
        Err(Exhausted)
    );
}

#[test]
fn a_long_path_is_paid_for_at_each_element() {
    let filter = json!({ format!("data.a.{}x", "0".repeat(4000)): 1 });
    let data = json!({ "a": vec![json!([]); 20_000] });
    assert_eq!(
        judge(&filter.to_string(), &data.to_string()),
        Err(Exhausted)
    );
}

#[test]
fn a_thousand_lists_of_fifty_ids_fit_the_budget() {
    let ids = Vec::from_iter(100_000_001..=100_000_050);
    let filter = Filter::parse(&json!({ "data": { "id": { "$in": ids } } }).into()).unwrap();
    let event = ParsedEvent::for_filters("a", None, raw(r#"{"id": 100000000}"#));
    let mut budget = Budget::of(FILTER_STEPS);
    for _ in 0..1000 {
        assert_eq!(filter.matches(&event, &mut budget), Ok(false));
    }
}
