//! The subset of Python's pickle that holds plain data, RDKit molecules, tensors and arrays. Nothing is executed.
//!
//! Values borrow from the input and containers live in one table, so no nesting or cycle recurses.

use std::collections::HashMap;

use super::cursor::Cursor;
use super::{Fault, tensor};

/// Bounds the memory that a file of one-byte opcodes can claim. A list at the top has this many for each batch.
const MAX_OPCODES: usize = 1 << 23;
/// Bounds the cost of a look-up. GEOM's dictionaries have about twenty keys.
const SEARCHED_KEYS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Value<'a> {
    /// `None`, a boolean or a big integer, which we never need.
    #[default]
    Ignored,
    Number(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// A list or a tuple, by its place in the container table.
    List(usize),
    /// Likewise; keys and values alternate.
    Dict(usize),
    /// Likewise; its arguments, then its state if it has one.
    Object(usize),
    Class(Class),
    /// RDKit's binary form of a molecule.
    Mol(&'a [u8]),
    /// The elements of a float32 tensor.
    Floats(&'a [u8]),
}

/// The only things that a pickle may name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Mol,
    Storage,
    Tensor,
    /// Its instances are only their arguments and state.
    Inert,
}

impl Class {
    fn named(module: &[u8], name: &[u8]) -> Result<Self, Fault> {
        Ok(match (module, name) {
            (b"rdkit.Chem.rdchem", b"Mol") => Self::Mol,
            (b"torch.storage", b"_load_from_bytes") => Self::Storage,
            (b"torch._utils", b"_rebuild_tensor_v2") => Self::Tensor,
            (b"collections", b"OrderedDict")
            | (b"builtins", b"dict")
            | (b"numpy", b"ndarray" | b"dtype")
            | (b"numpy.core.multiarray" | b"numpy._core.multiarray", b"_reconstruct")
            | (b"torch_geometric.data.data", b"Data" | b"DataTensorAttr" | b"DataEdgeAttr")
            | (b"torch_geometric.data.storage", b"GlobalStorage")
            // The published ConfGF and GeoDiff files carry a NetworkX graph with each conformer.
            | (b"networkx.classes.graph", b"Graph")
            | (b"networkx.classes.reportviews", b"NodeView" | b"EdgeView" | b"DegreeView")
            | (b"networkx.classes.coreviews", b"AdjacencyView") => Self::Inert,
            _ => {
                let shown = |text: &[u8]| text[..text.len().min(80)].escape_ascii().to_string();
                return Err(Fault::ForeignObject(format!("{}.{}", shown(module), shown(name))));
            }
        })
    }
}

#[derive(Default)]
pub(super) struct Pickle<'a> {
    pub root: Value<'a>,
    containers: Vec<Vec<Value<'a>>>,
    stack: Vec<Value<'a>>,
    marks: Vec<usize>,
    /// The memo from `memo_start` on.
    memo: Vec<Value<'a>>,
    memo_start: usize,
    /// What a later item of a list may share with earlier ones: keys, classes and the like.
    old_memo: HashMap<usize, Value<'a>>,
}

impl<'a> Pickle<'a> {
    /// If the root is a list, its items go to `visit` and are forgotten, so that it can be of any length.
    pub fn parse(
        bytes: &'a [u8],
        visit: &mut dyn FnMut(&Self, Value<'a>) -> Result<(), Fault>,
    ) -> Result<Self, Fault> {
        let (mut input, mut pickle, mut opcodes) = (Cursor(bytes), Self::default(), 0);
        while opcodes < MAX_OPCODES && pickle.old_memo.len() < MAX_OPCODES {
            let offset = bytes.len() - input.0.len();
            let opcode = input.u8()?;
            if opcode == op::STOP {
                return Ok(Self { root: pickle.pop()?, ..pickle });
            }
            pickle.step(opcode, offset, &mut input)?;
            opcodes += 1;
            if matches!(opcode, op::APPEND | op::APPENDS)
                && pickle.stack == [Value::List(0)]
                && pickle.marks.is_empty()
            {
                pickle.containers[0].iter().try_for_each(|&item| visit(&pickle, item))?;
                pickle.forget_items();
                opcodes = 0;
            }
        }
        Err(Fault::TooLarge(MAX_OPCODES, "pickle opcodes"))
    }

    pub fn get(&self, dict: Value<'a>, key: &str) -> Option<Value<'a>> {
        let mut pairs = self.pairs(dict)?.iter().rev().take(SEARCHED_KEYS);
        pairs.find(|[name, _]| *name == Value::Text(key.as_bytes())).map(|&[_, value]| value)
    }

    pub fn pairs(&self, dict: Value<'a>) -> Option<&[[Value<'a>; 2]]> {
        let Value::Dict(index) = dict else { return None };
        Some(self.containers[index].as_chunks().0)
    }

    pub fn list(&self, list: Value<'a>) -> Option<&[Value<'a>]> {
        let Value::List(index) = list else { return None };
        Some(&self.containers[index])
    }

    /// What an object was made from, and the state that it was then given.
    pub fn object(&self, object: Value<'a>) -> Option<(&[Value<'a>], Value<'a>)> {
        let Value::Object(index) = object else { return None };
        let [arguments, state] = self.containers[index][..] else { return None };
        Some((self.list(arguments)?, state))
    }
}

/// Opcodes, under their names in Python's `pickletools`.
mod op {
    pub const MARK: u8 = b'(';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const STOP: u8 = b'.';
    pub const BINBYTES: u8 = b'B';
    pub const SHORT_BINBYTES: u8 = b'C';
    pub const BINFLOAT: u8 = b'G';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const NONE: u8 = b'N';
    pub const REDUCE: u8 = b'R';
    pub const BINUNICODE: u8 = b'X';
    pub const EMPTY_LIST: u8 = b']';
    pub const APPEND: u8 = b'a';
    pub const BUILD: u8 = b'b';
    pub const GLOBAL: u8 = b'c';
    pub const APPENDS: u8 = b'e';
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
    pub const BINPUT: u8 = b'q';
    pub const LONG_BINPUT: u8 = b'r';
    pub const SETITEM: u8 = b's';
    pub const TUPLE: u8 = b't';
    pub const SETITEMS: u8 = b'u';
    pub const EMPTY_DICT: u8 = b'}';
    pub const PROTO: u8 = 0x80;
    pub const NEWOBJ: u8 = 0x81;
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE3: u8 = 0x87;
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const LONG1: u8 = 0x8a;
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const MEMOIZE: u8 = 0x94;
    pub const FRAME: u8 = 0x95;
}

const BAD_STACK: Fault = Fault::Malformed("an opcode lacks its operands");
const BAD_MEMO: Fault = Fault::Malformed("a memo index is out of sequence");

impl<'a> Pickle<'a> {
    #[inline]
    fn step(&mut self, opcode: u8, offset: usize, input: &mut Cursor<'a>) -> Result<(), Fault> {
        let value = match opcode {
            op::PROTO => return input.take(1).map(drop),
            op::FRAME => return input.take(8).map(drop),
            op::BUILD => return self.build(),
            op::MARK => {
                self.marks.push(self.stack.len());
                return Ok(());
            }
            op::BINPUT => return self.remember(input.u8()?.into()),
            op::LONG_BINPUT => return self.remember(input.u32()? as usize),
            op::MEMOIZE => return self.remember(self.memo_start + self.memo.len()),
            op::APPEND => return self.fill(self.last(1)?),
            op::SETITEM => return self.fill(self.last(2)?),
            op::APPENDS | op::SETITEMS => return self.marked().and_then(|start| self.fill(start)),
            op::BINGET => self.recall(input.u8()?.into())?,
            op::LONG_BINGET => self.recall(input.u32()? as usize)?,
            op::NONE | op::NEWTRUE | op::NEWFALSE => Value::Ignored,
            op::LONG1 => input.short_run().map(|_| Value::Ignored)?,
            op::BININT => Value::Number(i32::from_le_bytes(input.array()?).into()),
            op::BININT1 => Value::Number(input.u8()?.into()),
            op::BININT2 => Value::Number(u16::from_le_bytes(input.array()?).into()),
            op::BINFLOAT => Value::Number(f64::from_be_bytes(input.array()?)),
            op::BINUNICODE => Value::Text(input.long_run()?),
            op::SHORT_BINUNICODE => Value::Text(input.short_run()?),
            op::BINBYTES => Value::Bytes(input.long_run()?),
            op::SHORT_BINBYTES => Value::Bytes(input.short_run()?),
            op::EMPTY_DICT => Value::Dict(self.gather(self.stack.len())),
            op::EMPTY_LIST | op::EMPTY_TUPLE => Value::List(self.gather(self.stack.len())),
            op::TUPLE1..=op::TUPLE3 => {
                Value::List(self.gather(self.last(usize::from(opcode - op::TUPLE1) + 1)?))
            }
            op::TUPLE => self.marked().map(|start| Value::List(self.gather(start)))?,
            op::GLOBAL => Class::named(input.line()?, input.line()?).map(Value::Class)?,
            op::STACK_GLOBAL => match (self.pop()?, self.pop()?) {
                (Value::Text(name), Value::Text(module)) => Class::named(module, name).map(Value::Class)?,
                _ => return Err(BAD_STACK),
            },
            op::REDUCE | op::NEWOBJ => self.reduce()?,
            _ => return Err(Fault::Opcode { opcode, offset }),
        };
        self.stack.push(value);
        Ok(())
    }

    fn pop(&mut self) -> Result<Value<'a>, Fault> {
        self.stack.pop().ok_or(BAD_STACK)
    }

    /// Where the last `count` values on the stack start.
    fn last(&self, count: usize) -> Result<usize, Fault> {
        self.stack.len().checked_sub(count).ok_or(BAD_STACK)
    }

    /// Where the values after the latest mark start.
    fn marked(&mut self) -> Result<usize, Fault> {
        self.marks.pop().filter(|&start| start <= self.stack.len()).ok_or(BAD_STACK)
    }

    /// Moves the top of the stack into a new container.
    fn gather(&mut self, start: usize) -> usize {
        self.containers.push(self.stack.drain(start..).collect());
        self.containers.len() - 1
    }

    /// Moves the top of the stack into the container just below it.
    fn fill(&mut self, start: usize) -> Result<(), Fault> {
        let Some(&(Value::List(index) | Value::Dict(index))) = self.stack[..start].last() else {
            return Err(BAD_STACK);
        };
        self.containers[index].extend(self.stack.drain(start..));
        Ok(())
    }

    /// Python numbers its memo in sequence, so a wild index is damage and never an allocation.
    fn remember(&mut self, index: usize) -> Result<(), Fault> {
        if index != self.memo_start + self.memo.len() {
            return Err(BAD_MEMO);
        }
        self.memo.push(*self.stack.last().ok_or(BAD_STACK)?);
        Ok(())
    }

    fn recall(&self, index: usize) -> Result<Value<'a>, Fault> {
        match index.checked_sub(self.memo_start) {
            Some(index) => self.memo.get(index).copied().ok_or(BAD_MEMO),
            None => Ok(self.old_memo.get(&index).copied().unwrap_or_default()),
        }
    }

    /// Drops every container but the emptied root, and every reference to one.
    fn forget_items(&mut self) {
        self.containers.truncate(1);
        self.containers[0].clear();
        let start = self.memo_start;
        self.memo_start += self.memo.len();
        self.old_memo.extend((start..).zip(self.memo.drain(..)).filter(|(_, value)| {
            matches!(value, Value::Text(_) | Value::Class(_) | Value::Mol(_) | Value::Floats(_))
        }));
    }

    /// Stands in for calling a class.
    fn reduce(&mut self) -> Result<Value<'a>, Fault> {
        let (Value::List(arguments), Value::Class(class)) = (self.pop()?, self.pop()?) else {
            return Err(BAD_STACK);
        };
        match (class, &self.containers[arguments][..]) {
            (Class::Mol, &[Value::Bytes(binary)]) => return Ok(Value::Mol(binary)),
            (Class::Storage, &[Value::Bytes(saved)]) => return Ok(Value::Bytes(saved)),
            (Class::Tensor, arguments) => {
                if let Some(floats) = tensor::floats(self, arguments) {
                    return Ok(Value::Floats(floats));
                }
            }
            _ => {}
        }
        self.containers.push(vec![Value::List(arguments), Value::Ignored]);
        Ok(Value::Object(self.containers.len() - 1))
    }

    fn build(&mut self) -> Result<(), Fault> {
        let state = self.pop()?;
        // A molecule's state is only its Python attributes.
        if let Some(&Value::Object(index)) = self.stack.last() {
            self.containers[index][1] = state;
        }
        Ok(())
    }
}
