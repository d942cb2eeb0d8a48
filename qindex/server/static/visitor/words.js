// Everything that a visitor is told, on the ask page and in the embed.
export const WORDS = {
  heading: { ar: "هل سُئل هذا من قبل؟", en: "Has this been asked?" },
  prompt: {
    ar: "اكتب سؤالك لترى ما يشبهه وجوابه.",
    en: "Type your question to see similar ones and their answers.",
  },
  search: { ar: "ابحث", en: "Search" },

  waiting: { ar: "نبحث عن أسئلة مشابهة…", en: "Looking for similar questions…" },
  slow: { ar: "تأخّر البحث…", en: "The search is slow…" },
  failed: {
    ar: "تعذّر البحث، وسنعيد المحاولة تلقائيًا.",
    en: "The search failed. It will be tried again shortly.",
  },
  refused: { ar: "تعذّر البحث عن هذا السؤال.", en: "This question could not be searched for." },
  retry: { ar: "أعد المحاولة", en: "Try again" },

  similar: { ar: "سؤالك يشبه…", en: "Your question is similar to…" },
  nothingYet: { ar: "لا أسئلة مشابهة حتى الآن.", en: "Nothing similar so far." },
  asked: { ar: "سُئل من قبل", en: "Asked already" },
  perhaps: { ar: "ربما سُئل من قبل", en: "Perhaps asked already" },
  related: {
    ar: "لم نجد السؤال نفسه، وقد يفيدك ما يلي",
    en: "Not asked in these words, but this may help",
  },
  new: { ar: "سؤال جديد: لم نجد ما يشبهه", en: "A new question: nothing like it was found" },

  noAnswer: { ar: "لا جواب بعد", en: "No answer yet" },
  itsPage: { ar: "افتح صفحة السؤال في تبويب جديد", en: "Open the question's page in a new tab" },
  noHelp: { ar: "لم يفدني هذا الجواب", en: "This did not help" },
  noHelpSending: { ar: "جارٍ الإرسال…", en: "Sending…" },
  noHelpSent: { ar: "شكرًا، وصلنا سؤالك.", en: "Thank you. We have your question." },
  noHelpFailed: { ar: "تعذّر الإرسال. أعد المحاولة", en: "It was not sent. Try again" },
  kept: {
    ar: "مدة حفظ الأسئلة التي لا تجد جوابًا: {days}.",
    en: "Questions that find no answer are kept for {days}.",
  },

  panel: { ar: "أسئلة مشابهة", en: "Similar questions" },
  close: { ar: "أغلق الأسئلة المشابهة", en: "Close the similar questions" },
  readByAltArrow: {
    ar: "الأسئلة المشابهة: {count}. اضغط Alt مع السهم إلى الأسفل لقراءتها.",
    en: "Similar questions: {count}. Press Alt and the down arrow to read them.",
  },
  readByArrow: {
    ar: "الأسئلة المشابهة: {count}. اضغط السهم إلى الأسفل لقراءتها.",
    en: "Similar questions: {count}. Press the down arrow to read them.",
  },

  scores: { ar: "الدرجات وأوزان الكلمات", en: "Scores and word weights" },
  entry: { ar: "السؤال", en: "Question" },
  score: { ar: "احتمال التكرار", en: "Duplicate" },
  relevance: { ar: "الصلة", en: "Relevance" },
  notOffered: { ar: "لم يُعرض", en: "not shown" },
  reviewed: { ar: "حكم مشرف", en: "a moderator's verdict" },
  copies: { ar: "نُسخه: {count}", en: "copies: {count}" },
  weights: {
    ar: "أثر كل كلمة في درجة السؤال الأول: الموجب يرجّح التكرار، والسالب يضعفه.",
    en: "Each word's effect on the first score: plus is for a duplicate, and minus against.",
  },
  weighing: { ar: "جارٍ حساب أوزان الكلمات…", en: "Weighing the words…" },
  notWeighed: { ar: "تعذّر حساب أوزان الكلمات.", en: "The words could not be weighed." },
};
