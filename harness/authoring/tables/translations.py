"""The names of columns in other languages, as English has them."""

import re
import unicodedata

from harness.core.values import fold_any_i

_QUALITIES = {
    "correct": "doğru richtige korrekte bonne correcte correcta correta certa corretta esatta "
    "juiste goede rätt korrekt riktig oikea poprawna prawidłowa správná správna helyes corect "
    "правильный верный правильна σωστή benar đúng 正确 正確 正しい الصحيحة الصحيح נכונה सही",
    "expected": "beklenen erwartete erwartet attendue attendu esperada esperado attesa atteso "
    "verwachte verwacht förväntat forventet oczekiwana očekávaná elvárt ожидаемый ожидаемая "
    "очікувана 期望 预期 預期 标准 標準 参考 參考",
    "wrong": "yanlış falsche mauvaise fausse incorrecte incorrecta incorreta errada sbagliata "
    "foute błędna špatná неправильный неверный 错误 錯誤",
}
_THINGS = {
    "question": "soru sorular frage fragen pregunta preguntas pergunta perguntas questão domanda "
    "domande vraag fråga spørgsmål spørsmål kysymys pytanie otázka kérdés întrebare pitanje "
    "klausimas вопрос вопросы питання запитання въпрос ερώτηση pertanyaan soalan câu_hỏi 问题 "
    "問題 题目 題目 質問 질문 문제 سؤال السؤال سوال שאלה प्रश्न คำถาม",
    "answer": "cevap cevaplar yanıt antwort antworten lösung réponse respuesta respuestas "
    "resposta respostas risposta risposte antwoord svar vastaus odpowiedź odpověď válasz răspuns "
    "odgovor atsakymas ответ ответы відповідь отговор απάντηση jawaban jawapan đáp_án câu_trả_lời "
    "答案 回答 答え 解答 답 답변 جواب الجواب إجابة الإجابة پاسخ תשובה उत्तर คำตอบ",
    "correct answer": "正解 정답",
    "input": "girdi eingabe entrada ingresso invoer wejście vstup ввод 输入 輸入 入力 입력",
    "output": "çıktı ausgabe sortie salida saída uscita uitvoer wyjście výstup вывод 输出 輸出 "
    "出力 출력",
    "text": "metin texte texto testo tekst teksti szöveg текст κείμενο teks 文本 テキスト 텍스트 "
    "النص",
    "context": "bağlam kontext contexte contexto contesto kontekst контекст 上下文 文脈 지문 "
    "السياق",
    "label": "etiket etikett étiquette etiqueta rótulo etichetta etykieta метка 标签 標籤 ラベル "
    "라벨",
    "category": "kategori kategorie catégorie categoría kategoria категория 类别 類別 カテゴリ "
    "카테고리",
    "explanation": "açıklama erklärung begründung explication explicación explicação spiegazione "
    "uitleg wyjaśnienie vysvětlení объяснение пояснение 解释 解釋 解析 解説 해설",
    "option": "seçenek şık opción opção opzione optie opcja možnost вариант 选项 選項 選択肢 보기",
}


def _bare(text: str) -> str:
    """People leave accents out of a header, and capitals have none in some languages."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold_any_i(text)))


_ENGLISH = {
    _bare(word).replace("_", " "): english
    for english, words in (_QUALITIES | _THINGS).items()
    for word in words.split()
}
# Some scripts have no blanks. A letter or number, as of an option, stays as it is.
_WORD = re.compile("|".join(sorted(_ENGLISH, key=len, reverse=True)) + r"|(?<![a-z])[a-z]$|[0-9]+$")


def in_english(name: str) -> str:
    """`respuesta correcta` is `correct answer`. A name with any other word stays as it is."""
    words = _WORD.findall(bare := _bare(name))
    if "".join(words).replace(" ", "") != bare.replace(" ", "") or not _ENGLISH.keys() & words:
        return name
    english = [_ENGLISH.get(word, word) for word in words]
    return " ".join(sorted(english, key=lambda word: word not in _QUALITIES))
