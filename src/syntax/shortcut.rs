//! A short cut past the lexer and the grammar for the lines that make up most of a dump.
//!
//! Reading counts towards the cost of compiling, and the general way takes several times the work.
//! The short cut knows only the exact spelling that Beignet prints, on registers that are declared
//! and numbered in order. It reports nothing: any other line is left, untouched, to the grammar.

use super::gen_ir::GenBuilder;
use super::lexer::Token;
use super::literal::integer_bits;
use super::reader::Reader;
use super::symbols::{Symbol, Symbols};
use super::{head, limits};
use crate::diagnostic::Span;
use crate::ir::{Access, Bti, Family, Function, Inst, Label, Name, Op, Reg, Special, Type};
use crate::spelling::Spelled;

/// The most operands that a line may have and still take the short cut.
const MOST_OPERANDS: usize = 8;

struct Cursor<'t> {
    text: &'t str,
    /// What is left of `text`.
    rest: &'t [u8],
}

impl<'t> Cursor<'t> {
    #[inline(always)]
    fn position(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[inline(always)]
    fn eat(&mut self, expected: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(expected.as_bytes())?;
        Some(())
    }

    /// The text up to the next space or control character.
    #[inline(always)]
    fn word(&mut self) -> Option<Span> {
        let start = self.position();
        let length = self.rest.iter().position(|&byte| byte <= b' ')?;
        self.rest = &self.rest[length..];
        (length > 0).then_some(Span::new(start, start + length))
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let digit =
            |byte: &u8| Some(u32::from(byte.wrapping_sub(b'0'))).filter(|&digit| digit <= 9);
        let mut number = digit(self.rest.first()?)?;
        self.rest = &self.rest[1..];
        while let Some(next) = self.rest.first().and_then(digit) {
            number = number.checked_mul(10)?.checked_add(next)?;
            self.rest = &self.rest[1..];
        }
        Some(number)
    }

    #[inline(always)]
    fn end_of_line(&mut self) -> Option<()> {
        self.eat("\n").or_else(|| self.eat("\r\n"))
    }
}

/// The opcodes that were read lately, with their suffixes. A kernel has few different ones.
pub struct RecentHeads<'t>([Option<(&'t [u8], Token)>; 64]);

impl Default for RecentHeads<'_> {
    fn default() -> Self {
        Self([None; 64])
    }
}

impl<'t> RecentHeads<'t> {
    /// Reads a head that has suffixes.
    #[inline(always)]
    fn read(&mut self, cursor: &mut Cursor<'t>) -> Option<Token> {
        /// 2^64 over the golden ratio, which spreads similar keys over the top bits.
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let key = u64::from_le_bytes(*cursor.rest.first_chunk()?);
        let slot = &mut self.0[(key.wrapping_mul(MIXER) >> 58) as usize];
        if let Some((word, token)) = *slot
            && let Some(rest @ [b' ', ..]) = cursor.rest.strip_prefix(word)
        {
            cursor.rest = rest;
            return Some(token);
        }
        let span = cursor.word()?;
        let word = &cursor.text.as_bytes()[span.range()];
        // Wording an error takes long, so a word that cannot be such a head is not tried.
        word.contains(&b'.').then_some(())?;
        let token = head::decode(cursor.text, span).ok()?;
        *slot = Some((word, token));
        Some(token)
    }
}

/// The registers of one line, destinations first.
struct Operands<'f> {
    function: &'f Function,
    regs: [Reg; MOST_OPERANDS],
    count: usize,
}

impl<'f> Operands<'f> {
    fn new(function: &'f Function) -> Self {
        Self {
            function,
            regs: [Reg(0); MOST_OPERANDS],
            count: 0,
        }
    }

    #[inline(always)]
    fn read(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let number = cursor.number()?;
        let name = self.function.reg_names.get(Reg(number))?;
        *self.regs.get_mut(self.count)? = Reg(number);
        self.count += 1;
        matches!(*name, Name::Number(own) if own == number).then_some(())
    }

    /// One or more registers, the first after `opening`.
    #[inline(always)]
    fn read_list(&mut self, cursor: &mut Cursor<'_>, opening: &str) -> Option<()> {
        cursor.eat(opening)?;
        loop {
            self.read(cursor)?;
            if cursor.eat(" %").is_none() {
                return Some(());
            }
        }
    }

    #[inline(always)]
    fn read_one(&mut self, cursor: &mut Cursor<'_>, opening: &str) -> Option<()> {
        cursor.eat(opening)?;
        self.read(cursor)
    }
}

impl Reader<'_> {
    /// Reads at most `limit` lines of a Gen IR function from `start`. Gives where it stopped, and
    /// how many lines it read.
    pub fn read_common_lines(&mut self, start: usize, limit: usize) -> (usize, usize) {
        let text = self.text;
        let GenBuilder {
            function, labels, ..
        } = &mut self.gen_ir;
        let mut cursor = Cursor {
            text,
            rest: &text.as_bytes()[start..],
        };
        for count in 0..limit {
            let line_start = cursor.position();
            let read = match cursor.rest {
                [b'.', ..] => declaration(&mut cursor, function),
                [b'L', b'A', ..]
                | [b'B', b'R', ..]
                | [b'I', b'F', ..]
                | [b'E', b'N', ..]
                | [b'W', b'H', ..] => control(&mut cursor, function, labels),
                [b'A'..=b'Z', ..] => instruction(&mut cursor, function, &mut self.recent_heads),
                _ => None,
            };
            if read.is_none() {
                return (line_start, count);
            }
        }
        (cursor.position(), limit)
    }
}

/// The `.decl` of the next register, or of a special one.
#[inline(always)]
fn declaration(cursor: &mut Cursor<'_>, function: &mut Function) -> Option<()> {
    cursor.eat(".decl.")?;
    let family = match cursor.eat("dword") {
        Some(()) => Family::Dword,
        None => Family::from_spelling(&cursor.text[cursor.word()?.range()])?,
    };
    cursor.eat(" %")?;
    let reg = Reg(cursor.number()?);
    if let Some(special) = Special::of(reg) {
        cursor.eat(" ")?;
        cursor.eat(special.name())?;
        return cursor
            .end_of_line()
            .filter(|()| function.families[reg] == family);
    }
    cursor.end_of_line()?;
    let is_next =
        reg.0 as usize == function.reg_count() && reg.0 == function.reg_names.next_number();
    is_next.then(|| {
        function.new_reg(family);
    })
}

/// Arithmetic, a small integer constant, or a load or store with a fixed surface.
#[inline(always)]
fn instruction<'t>(
    cursor: &mut Cursor<'t>,
    function: &mut Function,
    heads: &mut RecentHeads<'t>,
) -> Option<()> {
    let start = cursor.position();
    let mut operands = Operands::new(function);
    let mut dst_count = 1;
    let (op, ty) = match heads.read(cursor)? {
        Token::LoadImm(ty) if ty.is_int() => {
            operands.read_one(cursor, " %")?;
            cursor.eat(" ")?;
            let negative = cursor.eat("-").is_some();
            (
                Op::LoadImm(integer_bits(negative, cursor.number()?.into(), ty.bits())?),
                ty,
            )
        }
        Token::Load((ty, access)) => {
            operands.read_list(cursor, " {%")?;
            dst_count = operands.count;
            operands.read_one(cursor, "} %")?;
            (Op::Load(surface(cursor, access)?), ty)
        }
        Token::Store((ty, access)) => {
            dst_count = 0;
            operands.read_one(cursor, " %")?;
            operands.read_list(cursor, " {%")?;
            cursor.eat("}")?;
            (Op::Store(surface(cursor, access)?), ty)
        }
        token => {
            operands.read_list(cursor, " %")?;
            match token {
                Token::Alu((op, ty)) => (Op::Alu(op), ty),
                Token::Compare((comparison, ty)) => (Op::Compare(comparison), ty),
                Token::Select(ty) => (Op::Select, ty),
                Token::Convert((kind, ty, from)) => (Op::Convert { kind, from }, ty),
                _ => return None,
            }
        }
    };
    let span = Span::new(start, cursor.position());
    cursor.end_of_line()?;
    let (dsts, srcs) = operands.regs[..operands.count].split_at(dst_count);
    let inst = Inst::new(op, ty, dsts, srcs, span);
    function.body.push(inst);
    Some(())
}

/// A label, or a branch that names one.
fn control(
    cursor: &mut Cursor<'_>,
    function: &mut Function,
    labels: &mut Symbols<'_, Label>,
) -> Option<()> {
    /// How each form opens, and its operation. One that opens a `<` has a condition.
    type Form = (&'static str, fn(Label) -> Op);
    const FORMS: [Form; 6] = [
        ("LABEL $", Op::Label),
        ("BRA -> label$", Op::Bra),
        ("ENDIF -> label$", Op::EndIf),
        ("BRA<%", Op::Bra),
        ("IF !<%", |target| Op::If {
            inverted: true,
            target,
        }),
        ("WHILE<%", Op::While),
    ];
    let start = cursor.position();
    let (opening, op) = FORMS.iter().find(|form| cursor.eat(form.0).is_some())?;
    let mut operands = Operands::new(function);
    if opening.ends_with("<%") {
        operands.read(cursor)?;
        cursor.eat("> -> label$")?;
    }
    let number = cursor
        .number()
        .filter(|&number| number as usize <= limits::NAME_NUMBER.0)?;
    let span = Span::new(start, cursor.position());
    cursor.end_of_line()?;
    let Operands { regs, count, .. } = operands;
    let label = labels.find_or_add(Symbol::Number(number), &mut function.labels);
    function
        .body
        .push(Inst::new(op(label), Type::None, &[], &regs[..count], span));
    Some(())
}

#[inline(always)]
fn surface(cursor: &mut Cursor<'_>, access: Access) -> Option<Access> {
    cursor.eat(" bti:")?;
    let bti = Some(Bti(cursor.number()?.try_into().ok()?));
    Some(Access { bti, ..access })
}
