//! Builds a graph from arithmetic on its tensors.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use super::messages::{
    Attribute, Dimension, GraphProto, Node, Shape, TensorProto, TensorType, TypeProto, ValueInfo,
};

/// The types of elements, by their numbers in ONNX.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Element {
    Float = 1,
    Int64 = 7,
    Text = 8,
    Bool = 9,
    Double = 11,
}

/// In a shape: the number of rows, whatever it is.
pub(super) const ROWS: usize = usize::MAX;
/// In a shape: any length.
const ANY: usize = usize::MAX - 1;
/// Sums take their axes as an input from this operator set on, and before it as an attribute.
const AXES_AS_INPUT: i64 = 13;

pub(super) struct Graph {
    operator_set: i64,
    proto: RefCell<GraphProto>,
    names: RefCell<Vec<String>>,
}

#[derive(Clone, Copy)]
pub(super) struct Tensor<'g> {
    pub graph: &'g Graph,
    id: usize,
}

impl Graph {
    pub fn new(operator_set: i64) -> Self {
        Self { operator_set, proto: RefCell::default(), names: RefCell::default() }
    }

    /// Names the latest step. A runtime shows the name if the step fails.
    pub fn name_step(&self, name: &str) {
        self.proto
            .borrow_mut()
            .node
            .last_mut()
            .into_iter()
            .for_each(|node| node.name = name.into());
    }

    pub fn finish(self) -> GraphProto {
        GraphProto { name: "margrave".into(), ..self.proto.into_inner() }
    }

    /// Under the name that is wanted, unless that is taken, or else under a number.
    fn tensor(&self, wanted: Option<&str>) -> Tensor<'_> {
        let mut names = self.names.borrow_mut();
        let mut name = wanted.map_or_else(|| format!("margrave_{}", names.len()), String::from);
        while wanted.is_some() && names.contains(&name) {
            name.push('_');
        }
        names.push(name);
        Tensor { graph: self, id: names.len() - 1 }
    }

    pub fn input(&self, name: &str, element: Element, shape: &[usize]) -> Tensor<'_> {
        let tensor = self.tensor(Some(name));
        self.proto.borrow_mut().input.push(tensor.described(element, shape));
        tensor
    }

    pub fn output(&self, name: &str, tensor: Tensor, element: Element, shape: &[usize]) {
        let output = self.tensor(Some(name));
        self.node("Identity", &[tensor], &[output], Vec::new());
        self.proto.borrow_mut().output.push(output.described(element, shape));
    }

    fn node(
        &self,
        operator: &str,
        inputs: &[Tensor],
        outputs: &[Tensor],
        attribute: Vec<Attribute>,
    ) {
        let [input, output] =
            [inputs, outputs].map(|tensors| tensors.iter().map(Tensor::name).collect());
        self.proto.borrow_mut().node.push(Node {
            input,
            output,
            name: String::new(),
            op_type: operator.into(),
            attribute,
        });
    }

    pub fn apply(
        &self,
        operator: &str,
        inputs: &[Tensor],
        attributes: Vec<Attribute>,
    ) -> Tensor<'_> {
        let output = self.tensor(None);
        self.node(operator, inputs, &[output], attributes);
        output
    }

    pub fn concat(&self, parts: &[Tensor]) -> Tensor<'_> {
        self.apply("Concat", parts, vec![Attribute::integer("axis", 1)])
    }

    fn constant(&self, element: Element, shape: &[usize], content: TensorProto) -> Tensor<'_> {
        let (tensor, dims) =
            (self.tensor(None), shape.iter().map(|&length| length as i64).collect());
        self.proto.borrow_mut().initializer.push(TensorProto {
            dims,
            data_type: element as i32,
            name: tensor.name(),
            ..content
        });
        tensor
    }

    /// A constant of floats or doubles.
    pub fn reals(
        &self,
        element: Element,
        shape: &[usize],
        values: impl IntoIterator<Item = f64>,
    ) -> Tensor<'_> {
        let raw_data = match element {
            Element::Float => {
                values.into_iter().flat_map(|value| (value as f32).to_le_bytes()).collect()
            }
            _ => values.into_iter().flat_map(f64::to_le_bytes).collect(),
        };
        self.constant(element, shape, TensorProto { raw_data, ..TensorProto::default() })
    }

    /// A vector of doubles.
    pub fn doubles(&self, values: impl IntoIterator<Item = f64>) -> Tensor<'_> {
        let values = Vec::from_iter(values);
        self.reals(Element::Double, &[values.len()], values)
    }

    pub fn scalar(&self, value: f64) -> Tensor<'_> {
        self.reals(Element::Double, &[], [value])
    }

    pub fn integers(&self, values: impl IntoIterator<Item = i64>) -> Tensor<'_> {
        let raw_data: Vec<u8> = values.into_iter().flat_map(i64::to_le_bytes).collect();
        self.constant(
            Element::Int64,
            &[raw_data.len() / 8],
            TensorProto { raw_data, ..TensorProto::default() },
        )
    }

    pub fn texts(&self, string_data: Vec<String>) -> Tensor<'_> {
        self.constant(
            Element::Text,
            &[string_data.len()],
            TensorProto { string_data, ..TensorProto::default() },
        )
    }

    /// A matrix from its (row, column, value). If most of it is 0, the runtime fills those in.
    pub fn matrix(
        &self,
        element: Element,
        [rows, columns]: [usize; 2],
        entries: &[(usize, usize, f64)],
    ) -> Tensor<'_> {
        const SPARSE_SHARE: usize = 8;
        if SPARSE_SHARE * entries.len() >= rows * columns || entries.is_empty() {
            let mut values = vec![0.0; rows * columns];
            entries.iter().for_each(|&(row, column, value)| values[row * columns + column] = value);
            return self.reals(element, &[rows, columns], values);
        }
        let zeros = self
            .reals(element, &[], [0.0])
            .with("Expand", self.integers([(rows * columns) as i64]));
        let places =
            self.integers(entries.iter().map(|&(row, column, _)| (row * columns + column) as i64));
        let values = self.reals(element, &[entries.len()], entries.iter().map(|entry| entry.2));
        self.apply("ScatterElements", &[zeros, places, values], Vec::new())
            .reshape(&[rows, columns])
    }

    /// Repeats `body` up to so many times, on matrices of doubles that it hands on. It gets the count
    /// so far, and may return whether to go on.
    pub fn repeat<'g, const N: usize>(
        &'g self,
        times: usize,
        start: [Tensor<'g>; N],
        body: impl FnOnce(Tensor<'g>, [Tensor<'g>; N]) -> (Option<Tensor<'g>>, [Tensor<'g>; N]),
    ) -> [Tensor<'g>; N] {
        self.repeat_for(self.scalar(times as f64).cast(Element::Int64), start, body)
    }

    /// The same, where the graph itself computes the `count`.
    pub fn repeat_for<'g, const N: usize>(
        &'g self,
        count: Tensor<'g>,
        start: [Tensor<'g>; N],
        body: impl FnOnce(Tensor<'g>, [Tensor<'g>; N]) -> (Option<Tensor<'g>>, [Tensor<'g>; N]),
    ) -> [Tensor<'g>; N] {
        let always = self.scalar(1.0).cast(Element::Bool);
        let outer = std::mem::take(&mut *self.proto.borrow_mut());
        let (index, open, carried) =
            (self.tensor(None), self.tensor(None), start.map(|_| self.tensor(None)));
        let (goes_on, next) = body(index, carried);
        let matrices =
            |all: [Tensor; N]| all.map(|tensor| tensor.described(Element::Double, &[ANY, ANY]));
        let flag = |tensor: Tensor| tensor.described(Element::Bool, &[]);
        let input = [index.described(Element::Int64, &[]), flag(open)]
            .into_iter()
            .chain(matrices(carried))
            .collect();
        let output = [flag(goes_on.unwrap_or(open).map("Identity"))]
            .into_iter()
            .chain(matrices(next))
            .collect();
        let inner = std::mem::replace(&mut *self.proto.borrow_mut(), outer);
        let body = GraphProto { name: index.name() + "_body", input, output, ..inner };
        let results = start.map(|_| self.tensor(None));
        self.node(
            "Loop",
            &[&[count, always][..], &start].concat(),
            &results,
            vec![Attribute::graph("body", body)],
        );
        results
    }
}

impl<'g> Tensor<'g> {
    fn name(&self) -> String {
        self.graph.names.borrow()[self.id].clone()
    }

    fn described(self, element: Element, shape: &[usize]) -> ValueInfo {
        let dim = shape
            .iter()
            .map(|&length| Dimension {
                value: (length < ANY).then_some(length as i64),
                name: (length == ROWS).then(|| "N".into()),
            })
            .collect();
        let tensor_type = TensorType { elem_type: element as i32, shape: Shape { dim } };
        ValueInfo { name: self.name(), kind: TypeProto { tensor_type } }
    }

    pub fn map(self, operator: &str) -> Self {
        self.graph.apply(operator, &[self], Vec::new())
    }

    pub fn with(self, operator: &str, other: Self) -> Self {
        self.graph.apply(operator, &[self, other], Vec::new())
    }

    pub fn cast(self, to: Element) -> Self {
        self.graph.apply("Cast", &[self], vec![Attribute::integer("to", to as i64)])
    }

    /// Where it is true the first, and elsewhere the second.
    pub fn choose(self, first: Self, second: Self) -> Self {
        self.graph.apply("Where", &[self, first, second], Vec::new())
    }

    pub fn gather(self, axis: i64, indices: Self) -> Self {
        self.graph.apply("Gather", &[self, indices], vec![Attribute::integer("axis", axis)])
    }

    /// These columns of a matrix.
    pub fn columns(self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.gather(1, self.graph.integers(columns.into_iter().map(|column| column as i64)))
    }

    pub fn reshape(self, shape: &[usize]) -> Self {
        self.with(
            "Reshape",
            self.graph.integers(
                shape.iter().map(|&length| if length == ROWS { -1 } else { length as i64 }),
            ),
        )
    }

    /// The sum of each row of a matrix, as a column.
    pub fn row_sums(self) -> Self {
        self.sums(1, true)
    }

    /// For a square for each row, the sums of its lines.
    pub fn line_sums(self) -> Self {
        self.sums(2, false)
    }

    /// The least of each line of each row's square.
    pub fn line_minima(self) -> Self {
        self.reduce(("ReduceMin", 18), 2, false)
    }

    fn sums(self, axis: i64, keeps_axis: bool) -> Self {
        self.reduce(("ReduceSum", AXES_AS_INPUT), axis, keeps_axis)
    }

    /// The operator takes its axes as an input from the operator set `since` on.
    fn reduce(self, (operator, since): (&str, i64), axis: i64, keeps_axis: bool) -> Self {
        let (graph, keep) = (self.graph, Attribute::integer("keepdims", keeps_axis.into()));
        match graph.operator_set >= since {
            true => graph.apply(operator, &[self, graph.integers([axis])], vec![keep]),
            false => {
                graph.apply(operator, &[self], vec![Attribute::integers("axes", &[axis]), keep])
            }
        }
    }

    /// For each row of a matrix, 1 if it holds NaN or infinity, and else 0.
    pub fn strays(self) -> Self {
        let endless = self.graph.scalar(f64::INFINITY);
        self.graph.scalar(1.0) - endless.exceeds(self.row_sums().map("Abs"))
    }

    /// Spelled out, since tract has the operator only for floats.
    pub fn sigmoid(self) -> Self {
        self.graph.scalar(1.0) / ((self * -1.0).map("Exp") + 1.0)
    }

    /// The same squares, mirrored.
    pub fn mirrored(self) -> Self {
        self.graph.apply("Transpose", &[self], vec![Attribute::integers("perm", &[0, 2, 1])])
    }

    /// The first position of each row's largest value.
    pub fn winners(self) -> Self {
        self.graph.apply(
            "ArgMax",
            &[self],
            vec![Attribute::integer("axis", 1), Attribute::integer("keepdims", 0)],
        )
    }

    /// 1 where it is above the other, and else 0.
    pub fn exceeds(self, other: Self) -> Self {
        self.with("Greater", other).cast(Element::Double)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Tensor<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(stringify!($name), other)
            }
        }

        impl $name<f64> for Tensor<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.with(stringify!($name), self.graph.scalar(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
