from .hypermodel import XLSTMHyperModel as XLSTMHyperModel
from .method import search as search
from .oracle import BudgetOracle as BudgetOracle
from .result import SearchResult as SearchResult
from .tuned import Tuned as Tuned
