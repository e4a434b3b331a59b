//! String and numeric variables: what parsing knows of them, and their values while matching.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Parsed};
use super::numeric::{self, Format, Number};

/// Reads a name such as `REG`, `$GLOBAL` or `@LINE`. On an error the cursor stays where it was.
pub(super) fn parse_name<'a>(cursor: &mut Cursor<'a>) -> Parsed<Cursor<'a>> {
    let mut ahead = *cursor;
    let _ = ahead.eat("$") || ahead.eat("@");
    let word = ahead.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if word.peek().is_none_or(|first| first.is_ascii_digit()) {
        return cursor.error("expected a variable name: a letter or `_`, then those or digits");
    }
    Ok(cursor.take(ahead.position - cursor.position))
}

/// Reads all of `cursor` as the name of a variable being defined.
fn parse_defined_name(mut cursor: Cursor) -> Parsed<String> {
    let name = parse_name(&mut cursor)?;
    if name.sees("@") {
        return name.error("a name that starts with `@` cannot be defined");
    }
    if !cursor.is_empty() {
        return cursor.error("unexpected text after the variable's name");
    }
    Ok(name.to_text())
}

/// The variables named so far. A name is for strings or for numbers, and keeps one format.
#[derive(Default)]
pub(super) struct Declarations {
    strings: FxHashSet<String>,
    numbers: FxHashMap<String, NumberDeclaration>,
}

#[derive(Default)]
struct NumberDeclaration {
    format: Format,
    first_defined_on: Option<usize>,
}

impl Declarations {
    pub fn define_string(&mut self, cursor: Cursor) -> Parsed<String> {
        let name = parse_defined_name(cursor)?;
        if self.numbers.contains_key(&name) {
            return cursor.error(format!("`{name}` is already a numeric variable"));
        }
        self.strings.insert(name.clone());
        Ok(name)
    }

    pub fn define_number(
        &mut self,
        mut cursor: Cursor,
        format: Format,
        line: Option<usize>,
    ) -> Parsed<String> {
        cursor.skip_blanks();
        cursor.trim_end();
        let name = parse_defined_name(cursor)?;
        if self.strings.contains(&name) {
            return cursor.error(format!("`{name}` is already a string variable"));
        }
        let declaration = NumberDeclaration {
            format,
            first_defined_on: line,
        };
        let earlier = (self.numbers.entry(name.clone()).or_insert(declaration)).format;
        if earlier != format {
            return cursor.error(format!("`{name}` had the format {earlier}, not {format}"));
        }
        Ok(name)
    }

    pub fn use_number(&mut self, name: Cursor, line: Option<usize>) -> Parsed<Format> {
        if name.sees("@") && name.rest() != b"@LINE" {
            return name.error("the only name that starts with `@` is `@LINE`");
        }
        let declaration = self.numbers.entry(name.to_text()).or_default();
        if line.is_some() && declaration.first_defined_on == line {
            return name.error("a numeric variable cannot be used on the line that defines it");
        }
        Ok(declaration.format)
    }
}

#[derive(Default)]
pub(super) struct Values {
    pub strings: FxHashMap<String, Vec<u8>>,
    pub numbers: FxHashMap<String, Number>,
}

impl Values {
    pub fn string(&self, name: &str) -> Result<&[u8], String> {
        let value = self.strings.get(name).map(Vec::as_slice);
        value.ok_or_else(|| format!("undefined variable: {name}"))
    }

    pub fn number(&self, name: &str) -> Result<Number, String> {
        let value = self.numbers.get(name).copied();
        value.ok_or_else(|| format!("undefined variable: {name}"))
    }

    /// Carries out `-DNAME=VALUE`, given what follows the `-D`.
    pub fn define(&mut self, mut cursor: Cursor, declarations: &mut Declarations) -> Parsed<()> {
        let whole = cursor;
        let is_numeric = cursor.eat("#");
        let Some(name) = cursor.take_until("=") else {
            return whole.error("expected `NAME=VALUE`");
        };
        if !is_numeric {
            // As in FileCheck, the first definition wins.
            let entry = self.strings.entry(declarations.define_string(name)?);
            entry.or_insert_with(|| cursor.rest().to_vec());
            return Ok(());
        }
        // The same as a numeric block, but for its `=`; padded so that positions carry over.
        let text = [&b" "[..], name.rest(), b":", cursor.rest()].concat();
        let text = [vec![b' '; whole.position], text].concat();
        let block = numeric::parse_block(
            Cursor::new(&text, name.position..text.len()),
            None,
            declarations,
        )?;
        let (Some(name), Some(expression)) = (block.defines, block.expression) else {
            return whole.error("expected `#NAME=EXPRESSION`");
        };
        let value = expression.evaluate(self).or_else(|why| cursor.error(why))?;
        self.numbers.insert(name, value);
        Ok(())
    }
}
