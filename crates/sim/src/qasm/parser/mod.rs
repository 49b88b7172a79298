//! A recursive-descent parser that resolves names. It evaluates nothing.

mod declaration;
mod directive;
mod expression;
mod gate;
mod literal;
mod statement;

use std::rc::Rc;

use foldhash::HashMap;

use super::dialect::Markers;
use super::error::{ReadResult, fail_at};
use super::lexer::{Lexer, Token, TokenKind};
use super::syntax::{Callee, Slot, Statement, Subroutine};
use super::{MAX_NESTING, Version};

#[derive(Clone, Copy, PartialEq)]
enum SymbolKind {
    Qubit,
    Constant,
    Variable,
}

#[derive(Clone, Copy)]
struct Symbol {
    slot: Slot,
    kind: SymbolKind,
    /// The depth of the scope that declares it, which is 0 for a global.
    scope_depth: usize,
}

/// What the program has defined under a name. These names do not conflict with those of variables.
enum Callable {
    Gate(Callee),
    OpaqueGate,
    Subroutine(Rc<Subroutine>),
}

/// The definition whose body is being parsed.
#[derive(Clone, Copy, PartialEq)]
enum Context<'a> {
    Program,
    Gate(&'a str),
    Subroutine(&'a str),
}

pub struct Parser<'a> {
    pub version: Version,
    pub markers: Markers,
    /// One more than the highest physical qubit so far.
    pub physical_qubit_count: usize,
    lexer: Lexer<'a>,
    has_version_statement: bool,
    has_virtual_qubits: bool,
    symbols: HashMap<&'a str, Symbol>,
    /// The names declared in open scopes, each with the symbol that it shadows.
    shadowed: Vec<(&'a str, Option<Symbol>)>,
    callables: HashMap<&'a str, Callable>,
    /// A cache of the built-in gates that the program has used.
    library_gates: HashMap<&'a str, Callee>,
    slot_count: usize,
    context: Context<'a>,
    is_in_loop: bool,
    scope_depth: usize,
    nesting_depth: usize,
    /// The maximum depth of blocks and calls in the current definition.
    definition_depth: usize,
}

impl<'a> Parser<'a> {
    /// Creates a parser, and consumes the version statement.
    pub fn new(text: &'a str) -> ReadResult<Self> {
        let mut parser = Self {
            version: Version::Three,
            markers: Markers::default(),
            physical_qubit_count: 0,
            lexer: Lexer::new(text, text.len() - text.trim_start_matches('\u{feff}').len())?,
            has_version_statement: false,
            has_virtual_qubits: false,
            symbols: HashMap::default(),
            shadowed: Vec::new(),
            callables: HashMap::default(),
            library_gates: HashMap::default(),
            slot_count: 0,
            context: Context::Program,
            is_in_loop: false,
            scope_depth: 0,
            nesting_depth: 0,
            definition_depth: 0,
        };
        if parser.lexer.accept("OPENQASM")? {
            parser.has_version_statement = true;
            parser.version = match parser.lexer.next.text {
                "2" | "2.0" => Version::Two,
                "3" | "3.0" | "3.1" | "3.2" => Version::Three,
                _ => return parser.lexer.fail_expected("the version 2.0, 3.0, 3.1 or 3.2"),
            };
            parser.lexer.advance()?;
            parser.lexer.expect(";")?;
        }
        Ok(parser)
    }

    /// The next top-level statement, or `None` at the end of the text.
    pub fn parse_next(&mut self) -> ReadResult<Option<Statement>> {
        (self.lexer.next.kind != TokenKind::End).then(|| self.parse_statement()).transpose()
    }

    /// Parses comma-separated items, and the `terminator` after them.
    fn parse_list<T>(
        &mut self,
        terminator: &str,
        mut parse_item: impl FnMut(&mut Self) -> ReadResult<T>,
    ) -> ReadResult<Vec<T>> {
        let mut items = Vec::new();
        while !self.lexer.accept(terminator)? {
            items.push(parse_item(self)?);
            if !self.lexer.accept(",")? && !self.lexer.is_next(terminator) {
                return self.lexer.fail_expected(&format!("`,` or `{terminator}`"));
            }
        }
        Ok(items)
    }

    /// Runs `parse` one nesting level deeper.
    fn with_nesting<T>(&mut self, parse: impl FnOnce(&mut Self) -> ReadResult<T>) -> ReadResult<T> {
        self.nesting_depth += 1;
        self.check_depth(self.nesting_depth, self.lexer.next.offset)?;
        let result = parse(self);
        self.nesting_depth -= 1;
        result
    }

    /// Records a block or a call that adds `depth` levels when it is executed. This bounds the interpreter's stack.
    fn record_depth(&mut self, depth: usize, offset: usize) -> ReadResult<()> {
        self.definition_depth = self.definition_depth.max(self.nesting_depth + depth);
        self.check_depth(self.nesting_depth + depth, offset)
    }

    fn check_depth(&self, depth: usize, offset: usize) -> ReadResult<()> {
        if depth > MAX_NESTING {
            let message =
                format!("brackets, blocks and definitions may be nested at most {MAX_NESTING} deep");
            return fail_at(offset, message);
        }
        Ok(())
    }

    /// Runs `parse` in a new scope.
    fn with_scope<T>(&mut self, parse: impl FnOnce(&mut Self) -> ReadResult<T>) -> ReadResult<T> {
        let outer_length = self.shadowed.len();
        self.scope_depth += 1;
        let result = parse(self);
        self.scope_depth -= 1;
        for (name, symbol) in self.shadowed.drain(outer_length..) {
            match symbol {
                Some(symbol) => self.symbols.insert(name, symbol),
                None => self.symbols.remove(name),
            };
        }
        result
    }

    /// Runs `parse` on the parameters and body of a definition. Returns its result and the definition's depth.
    fn with_context<T>(
        &mut self,
        context: Context<'a>,
        parse: impl FnOnce(&mut Self) -> ReadResult<T>,
    ) -> ReadResult<(T, usize)> {
        let outer = (self.context, self.nesting_depth, self.definition_depth);
        (self.context, self.nesting_depth, self.definition_depth) = (context, 0, 0);
        let result = (self.with_scope(parse)?, self.definition_depth);
        (self.context, self.nesting_depth, self.definition_depth) = outer;
        Ok(result)
    }

    /// Adds `name` to the innermost scope.
    fn declare_symbol(&mut self, name: Token<'a>, kind: SymbolKind) -> ReadResult<Slot> {
        if name.text.starts_with('$') {
            return fail_at(name.offset, format!("an identifier must not start with `$`; got {name}"));
        }
        self.markers.has_qiskit_identifiers |=
            ["_gate_q_", "_loop_i_"].iter().any(|prefix| name.text.starts_with(prefix));
        let symbol = Symbol { slot: self.slot_count, kind, scope_depth: self.scope_depth };
        let outer = self.symbols.insert(name.text, symbol);
        if outer.is_some_and(|outer| outer.scope_depth == self.scope_depth) {
            return fail_at(name.offset, format!("{name} is declared twice"));
        }
        if self.scope_depth > 0 {
            self.shadowed.push((name.text, outer));
        }
        self.slot_count += 1;
        Ok(symbol.slot)
    }

    fn find_symbol(&self, name: Token<'a>) -> ReadResult<Symbol> {
        let symbol = self.symbols.get(name.text).copied();
        symbol.map_or_else(|| fail_at(name.offset, format!("{name} is not declared")), Ok)
    }

    fn define_callable(&mut self, name: Token<'a>, callable: Callable) -> ReadResult<()> {
        match self.callables.insert(name.text, callable) {
            None | Some(Callable::OpaqueGate) => Ok(()),
            Some(_) => fail_at(name.offset, format!("{name} is defined twice")),
        }
    }

    /// The error for a call of an unknown name.
    fn fail_undefined<T>(&self, description: &str, name: Token<'a>) -> ReadResult<T> {
        if [Context::Gate(name.text), Context::Subroutine(name.text)].contains(&self.context) {
            return fail_at(name.offset, format!("{name} calls itself; recursion is not supported"));
        }
        fail_at(name.offset, format!("the {description} {name} is not defined"))
    }
}

/// Fails unless a gate, function or subroutine receives the `expected` number of something.
fn check_count(description: &str, name: Token<'_>, expected: usize, actual: usize) -> ReadResult<()> {
    if expected != actual {
        return fail_at(
            name.offset,
            format!("the number of {description} of {name} must be {expected}; got {actual}"),
        );
    }
    Ok(())
}
