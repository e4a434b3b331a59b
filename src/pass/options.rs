//! The options of one pass, as in `-pass='regalloc<spill-all;registers=32>'`.

/// An option that a pass declares in its row of the table.
#[derive(Debug)]
pub struct PassOption {
    pub name: &'static str,
    pub kind: OptionKind,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    Flag,
    Number,
    Text,
}

impl PassOption {
    pub const fn flag(name: &'static str, help: &'static str) -> Self {
        let kind = OptionKind::Flag;
        Self { name, kind, help }
    }

    pub const fn number(name: &'static str, help: &'static str) -> Self {
        let kind = OptionKind::Number;
        Self { name, kind, help }
    }

    pub const fn text(name: &'static str, help: &'static str) -> Self {
        let kind = OptionKind::Text;
        Self { name, kind, help }
    }

    /// How to write the option.
    pub fn usage(&self) -> String {
        match self.kind {
            OptionKind::Flag => self.name.to_owned(),
            OptionKind::Number => format!("{}=N", self.name),
            OptionKind::Text => format!("{}=TEXT", self.name),
        }
    }
}

#[derive(Clone, Debug)]
enum Value {
    Flag,
    Number(u32),
    Text(String),
}

/// The options that the user gave to one pass.
#[derive(Clone, Debug, Default)]
pub struct OptionValues(Vec<(&'static str, Value)>);

impl OptionValues {
    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        match self.get(name)? {
            Value::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Gives `option` the text after its `=`. Returns `None` if that is of the wrong kind.
    pub(super) fn set(&mut self, option: &PassOption, text: Option<&str>) -> Option<()> {
        let value = match (option.kind, text) {
            (OptionKind::Flag, None) => Value::Flag,
            (OptionKind::Number, Some(text)) => Value::Number(text.parse().ok()?),
            (OptionKind::Text, Some(text)) => Value::Text(text.to_owned()),
            _ => return None,
        };
        self.0.push((option.name, value));
        Some(())
    }

    /// The last setting wins.
    fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.0.iter().rfind(|(key, _)| *key == name)?;
        Some(value)
    }
}
