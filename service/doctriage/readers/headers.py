"""What columns are usually called, and what they are called in the exports of well-known tools."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache


def header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header).casefold().replace(" #", "no"))


@cache
def _keys(headers: str) -> frozenset[str]:
    return frozenset(map(header_key, headers.split()))


# For each role, groups of headers from the surest down. Two headers from one group are a tie.
_USUAL_HEADERS = {
    "text": (
        "text",
        "body content contents description message full_text body_text message_body email_body message_text "
        "comment_text document_text ticket_text review_text ticket_description texte texto testo tekst "
        "inhalt beschreibung nachricht contenu contenido descripción 正文 内容 文本 本文 текст",
        "abstract article comment review sentence utterance tweet question narrative",
        "descrição descrizione beschrijving omschrijving opis описание 描述 説明",
        "customer_message customer_question customer_comment issue_description problem_description",
    ),
    "label": (
        "subject_uris",
        "label labels",
        "category categories tag tags class classes topic topics intent classification kategorie kategorien "
        "catégorie categoría categorías etiqueta etiquetas étiquette 标签 类别 分类 категория",
        "stichwort stichwörter schlagwörter étiquettes catégories etichette rótulos etykiety метки "
        "ラベル cats",
    ),
    "title": (
        "title",
        "subject headline heading titel titre título titolo betreff objet asunto 标题",
        "summary",
        "short_description kurzbeschreibung zusammenfassung",
    ),
    "id": (
        "id",
        "doc_id document_id identifier uuid guid",
        "ticket_id ticket_no ticket_number issue_key message_id article_id",
        "vorgangsschlüssel clé_de_ticket clé_du_ticket clave_de_incidencia chave_da_item chave_do_item "
        "chiave_ticket klucz_zgłoszenia ключ_проблемы ключ_задачи 问题关键字 課題キー",
    ),
    "date": (
        "date",
        "datetime timestamp created created_at created_on created_date date_created creation_date published "
        "published_at publication_date pubdate received received_at sent sent_at datum fecha 日期 дата",
        "opened_at erstellt erstellt_am création date_de_création creada creado fecha_de_creación criado "
        "creati creato aangemaakt utworzono создано 创建日期 作成日",
    ),
}
RANKS = {
    role: {key: rank for rank, group in enumerate(groups) for key in _keys(group)}
    for role, groups in _USUAL_HEADERS.items()
}
# As often labels as not. Stored as metadata by mistake, they would leave every row unlabelled.
MAYBE_LABELS = _keys(
    "component components queue team department assignment_group issue_type ticket_type request_type "
    "sentiment komponente(n) komponenten vorgangstyp composants componentes"
)


@dataclass(frozen=True)
class Tool:
    """Its export has one header of each of the `signs`. Its `headers` fill what the usual ones leave open."""

    signs: tuple[str, ...]
    headers: Mapping[str, str] = field(default_factory=dict)
    bookkeeping: str = ""
    """Columns about the work of labelling. Beside them, whatever column is left holds the labels."""
    tag_separator: str | None = None

    def names(self, role: str) -> frozenset[str]:
        return _keys(self.headers.get(role, ""))

    def is_bookkeeping(self, header: str) -> bool:
        return header_key(header) in _keys(self.bookkeeping)


_SUMMARIES = (
    "summary zusammenfassung résumé resumen resumo riepilogo samenvatting podsumowanie тема 概要 要約"
)
_ISSUE_KEYS = f"key schlüssel clé clave issue_key {_USUAL_HEADERS['id'][-1]}"
_SHORT_DESCRIPTIONS = "short_description kurzbeschreibung"
_TOOLS = {
    "Label Studio": Tool(
        ("annotation_id", "annotator"),
        bookkeeping="annotation_id annotator lead_time created_at updated_at agreement",
    ),
    "Jira": Tool((_ISSUE_KEYS, _SUMMARIES), {"id": _ISSUE_KEYS, "title": _SUMMARIES, "text": _SUMMARIES}),
    "ServiceNow": Tool(
        ("number nummer", _SHORT_DESCRIPTIONS),
        {"id": "number nummer", "date": "opened geöffnet sys_created_on", "text": _SHORT_DESCRIPTIONS},
    ),
    "Zendesk": Tool(
        ("requester requester_id", "subject"),
        {"date": "requested request_date", "text": "subject"},
        tag_separator=" ",
    ),
    "doccano": Tool(("data", "label"), {"text": "data"}),
}


def exporting_tool(headers: Iterable[str]) -> Tool:
    keys = {header_key(header.rpartition(".")[2]) for header in headers}
    found = (tool for tool in _TOOLS.values() if all(keys & _keys(sign) for sign in tool.signs))
    return next(found, Tool(()))
