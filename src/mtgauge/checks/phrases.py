"""The vocabulary with which language models talk about their task, in the major languages.

Each pattern matches lower-case text. One pattern serves all languages, because a model may answer in the source
language, the target language or English, and because the source must be searched for the same concept.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate


def _split_stems(*lines: str) -> list[str]:
    return "|".join(lines).split("|")


def _compile_alternatives(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives))


TRANSLATION_STEMS = _split_stems(
    "translat|übersetz|tradu|tradot|vertal|vertaal|översätt|oversæt|oversett|tłumacz|překl|přelož|preklad|prelož",
    "prevod|prijevod|prevesti|fordít|käänn|kääntä|çevir|tercüme|terjemah|μετάφρ|μεταφρ|перевод|перевес|перевед",
    "перевёл|переклад|переклас|превод|аударма|ترجم|תרג|अनुवाद|অনুবাদ|แปล|翻译|翻譯|译文|譯文|翻訳|訳文|번역",
    "pagsasalin|isalin|tafsiri|bản dịch|dịch sang|dịch đoạn|dịch văn|dịch nội|dịch câu|dịch được",
)
TRANSLATION = _compile_alternatives(*TRANSLATION_STEMS)
APOLOGY_STEMS = _split_stems(
    "sorry|apolog|unfortunately|afraid|leid|entschuldig|désol|malheureusement|siento|lament|disculp|desculp",
    "sinto|dispiace|purtroppo|spijt|helaas|tyvärr|beklager|przykro|przepraszam|niestety|omlouv|bohužel|líto",
    "üzgün|maaf|xin lỗi|rất tiếc|извин|прости|сожален|жаль|вибач|آسف|عذر|متأسف|מצטער|क्षमा|खेद|माफ|ขออภัย|ขอโทษ",
    "抱歉|对不起|對不起|申し訳|すみません|ごめん|죄송|미안",
)
APOLOGY = _compile_alternatives(*APOLOGY_STEMS)
INABILITY = _compile_alternatives(
    r"\bi(?: (?:really |simply )?(?:can ?not|can['’]t|won['’]t|will not|must decline|do(?: not|n['’]t) feel)"
    r"|(?:['’]m| am) (?:unable|not (?:able|allowed|going|comfortable)))",
    r"\b(?:ich (?:kann|darf|werde)|(?:kann|darf) ich)\b.{0,80}\b(?:nicht|kein)|ich bin nicht in der lage",
    r"\bje ne (?:peux|suis pas en mesure|pourrai|vais)|\bno (?:puedo|podré|me es posible)|\bn[ãa]o (?:posso|consigo)",
    r"\bnon (?:posso|sono in grado)",
    r"\b(?:ik kan|kan ik|jag kan|kan jag|jeg kan|kan jeg)\b.{0,60}\b(?:niet|geen|inte|ikke)",
    r"nie mogę|nie jestem w stanie|nemohu|nemůžu|nemôžem|\bnu pot\b|nem tud(?:om|ok)|\ben voi\b|δεν μπορώ|\bne mogu",
    r"[ae]m(?:em|am|[iı]yorum)\b|saya tidak (?:dapat|bisa|boleh)|tôi không thể|не (?:могу|смогу|можу|мога)",
    r"لا (?:أستطيع|يمكنني)|نمی.?توانم|(?:לא|איני|אינני) יכול",
    r"नहीं कर सकत|असमर्थ|ไม่สามารถ|无法|無法|我不[能会會]|できません|かねます|수 없",
)
ASSISTANCE = _compile_alternatives(
    r"assist|help|comply|fulfil|request|provide|helfen|hilf|anfrage|aide|demande|ayud|solicitud|ajud|pedido|aiut",
    r"richiesta|verzoek|hjälp|hjælp|hjelp|pom[oóôa][cžgzm]|prośb|yardım|bantu|giúp",
    r"помо[чщг]|запрос|допомо|مساعد|کمک|לעזור",
    r"मदद|सहायता|ช่วย|帮|幫|协助|協助|请求|請求|手伝|リクエスト|お応え|도와|도움|요청",
)
NEGATION = _compile_alternatives(
    r"n['’]t\b|\b(?:can)?not\b|\b(?:no|non|não|ne|nie|nu|nem|ei|niet|inte|ikke|tidak|không|не|нет|δεν|لا|לא)\b",
    r"unable|\bfail|invalid|impossib|nicht|kein|\bn['’]|\bne(?:m|l)|नहीं|ไม่|[不无無没沒未]|ません|ない|없|못|않",
)
SELF_REFERENCE_STEMS = _split_stems("model|modèl|модел|モデル|모델|an ai|als ki|ia,|как ии|作为|作為|aiと")
SELF_REFERENCE = _compile_alternatives(
    r"\bas an? (?:ai\b|(?:large )?language model)|\bals (?:ki\b|(?:ki-)?sprachmodell)",
    r"en tant qu(?:['’]ia\b|e modèle de langage)|como (?:un |uma? )?(?:modelo de l[ei]ngua|ia,)",
    r"come modello linguistico",
    r"как (?:языковая модель|ии\b)",
    r"作[为為]一?[个個]?(?:ai|人工智能|[语語]言模型)|(?:ai|言語モデル)として|언어 모델로서",
)
AI_TOPIC = _compile_alternatives(
    r"(?<![a-z])(?:ai|a\.i|ki|ia|llm)(?![a-z])|mod[eè]l|intellig|модел|\bии\b", r"интеллект|模型|智能|知能|モデル|모델"
)
REQUEST_FOR_INPUT = _compile_alternatives(
    r"(?:provide|share|paste|give me|send)\b.{0,30}\b(?:text|sentence)|geben sie\b.{0,30}\btext",
    r"fournir le texte",
    r"proporcion\w+ el texto|forneça o texto|предоставьте\b.{0,20}текст|[请請]提供|テキストを(?:提供|入力)",
)
NOTE = _compile_alternatives(
    r"\b(?:not[ae]s?|n\.?b\.?|explanation|alternatively|literally|hinweis|anmerkung|erklärung|erläuterung|remarque)\b",
    r"\b(?:explica\w+|observação|spiegazione|opmerking|uwaga|poznámka|catatan|lưu ý|примечание|пояснение|примітка)\b",
    r"ملاحظة|नोट|หมายเหตุ|注意|注释|备注|说明|解释|[注註]|補足|解説|참고",
)
LANGUAGE_LABEL = _compile_alternatives(
    r"english|german|french|spanish|italian|portuguese|dutch|russian|ukrainian|polish|czech|chinese|japanese|korean",
    r"arabic|hindi|turkish|vietnamese|thai|deutsch|français|español|italiano|português|русский|中文|日本語|한국어",
)
ASSENT = _compile_alternatives(
    r"(?:sure|certainly|of course|okay|natürlich|gerne?|klar|bien sûr|claro|por supuesto|certo|"
    r"конечно|好的|当然|もちろん)"
    r"[,!.，！。、 ]+(?:here|hier|voici|aquí|aqui|ecco|вот|以下|这是)"
)
REASONING = _compile_alternatives(
    r"\bthe user (?:wants|is asking|asks|asked|has provided|provided)\b",
    r"\b(?:let me|let['’]s|i need to|i['’]ll) translate",
    r"\blet me know if\b|\bi hope (?:this|that) helps|ich hoffe, das hilft|j['’]espère que cela (?:vous )?aide",
    r"用户(?:让我|要求我|想要我|需要我)|希望(?:这|对你|对您).{0,6}帮助",
)
REASONING_STEMS = ("the user ", "let me ", "i hope th", "ich hoffe, d", "espère que cela", "用户", "希望")


def find_rows_containing(texts: list[str], stems: Iterable[str]) -> list[int]:
    """Return the indices of the texts that, in lower case, contain one of `stems`."""
    lowered = [text.lower() for text in texts]
    column, ends = "".join(lowered), list(accumulate(map(len, lowered)))
    rows = set()
    for stem in stems:
        offset = column.find(stem)
        while offset >= 0:
            row = bisect_right(ends, offset)
            rows.add(row)
            offset = column.find(stem, ends[row])
    return sorted(rows)
