/** What one "op" does. Its result, made of maps, lists and plain values, is the reply's "ok". */
@FunctionalInterface
interface Operation {
    Object run(Request request) throws Exception;
}
