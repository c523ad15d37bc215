//! A value as text, and as JSON.

use crate::shaping::{
    Budget, Exhausted,
    value::{Container, Text, Value},
};

/// What `{{ value }}` writes, before it is escaped. It pays for reading that once, or for one copy.
pub(super) fn text_of<'a>(value: &Value<'a>, budget: &mut Budget) -> Result<Text<'a>, Exhausted> {
    let text = match value {
        Value::Absent | Value::Null | Value::Event(_) => "".into(),
        Value::Bool(true) => "true".into(),
        Value::Bool(false) => "false".into(),
        Value::Number(text) | Value::Text(text) => text.clone(),
        Value::List(Container::Written(node)) | Value::Object(Container::Written(node)) => {
            node.json().into()
        }
        Value::List(_) | Value::Object(_) => json_of(value, None, budget)?,
    };
    budget.spend_on_bytes(text.len())?;
    Ok(text)
}

/// Unless it is to be indented, what an event holds is written as it was published.
pub(super) fn json_of<'a>(
    value: &Value<'a>,
    indent: Option<usize>,
    budget: &mut Budget,
) -> Result<Text<'a>, Exhausted> {
    let mut writer = JsonWriter {
        json: String::new(),
        indent,
        budget,
    };
    writer.write(value, 0)?;
    Ok(writer.json.into())
}

struct JsonWriter<'b> {
    json: String,
    indent: Option<usize>,
    budget: &'b mut Budget,
}

impl JsonWriter<'_> {
    fn write(&mut self, value: &Value<'_>, depth: usize) -> Result<(), Exhausted> {
        match value {
            Value::Absent | Value::Null => self.push("null"),
            Value::Text(_) => self.write_string(value),
            Value::List(Container::Written(node)) | Value::Object(Container::Written(node))
                if self.indent.is_none() =>
            {
                self.push(node.json())
            }
            Value::List(list) => self.write_children(list, ["[", "]"], false, depth),
            Value::Object(object) => self.write_children(object, ["{", "}"], true, depth),
            _ => text_of(value, self.budget).map(|text| self.json += &text),
        }
    }

    fn push(&mut self, text: &str) -> Result<(), Exhausted> {
        self.budget.spend_on_bytes(text.len())?;
        self.json += text;
        Ok(())
    }

    fn write_string(&mut self, value: &Value<'_>) -> Result<(), Exhausted> {
        let text = text_of(value, self.budget)?;
        let controls = text.bytes().filter(u8::is_ascii_control).count();
        self.budget.spend_on_bytes(controls * r"\u0000".len())?;
        self.json += &serde_json::to_string(&*text).expect("any text is JSON");
        Ok(())
    }

    fn write_children(
        &mut self,
        container: &Container<'_>,
        [open, close]: [&str; 2],
        has_keys: bool,
        depth: usize,
    ) -> Result<(), Exhausted> {
        self.push(open)?;
        for (place, child) in container.children().enumerate() {
            let child = child.value(self.budget)?;
            let is_key = has_keys && place % 2 == 0;
            if has_keys && !is_key {
                self.push(": ")?;
            } else {
                if place > 0 {
                    self.push(if self.indent.is_some() { "," } else { ", " })?;
                }
                self.break_line(depth + 1)?;
            }
            match is_key {
                true => self.write_string(&child)?,
                false => self.write(&child, depth + 1)?,
            }
        }
        if container.children().next().is_some() {
            self.break_line(depth)?;
        }
        self.push(close)
    }

    fn break_line(&mut self, depth: usize) -> Result<(), Exhausted> {
        if let Some(spaces) = self.indent.map(|indent| indent.saturating_mul(depth)) {
            self.budget.spend_on_bytes(spaces)?;
            self.json.push('\n');
            self.json += &" ".repeat(spaces);
        }
        Ok(())
    }
}
