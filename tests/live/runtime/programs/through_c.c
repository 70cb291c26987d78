// Java calls this, and it calls Java.
#include <jni.h>

JNIEXPORT void JNICALL Java_Shop_throughC(JNIEnv* java, jclass shop) {
  (*java)->CallStaticVoidMethod(java, shop,
                                (*java)->GetStaticMethodID(java, shop, "calledBack", "()V"));
  (*java)->ExceptionDescribe(java);
}
